apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: wakeline-sandbox
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: sandbox}
spec:
  replicas: 1  # its volume has the projects' repositories
  serviceName: wakeline-sandbox
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: sandbox}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: sandbox}
    spec:
      terminationGracePeriodSeconds: 30
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Bubblewrap makes a user namespace, and mounts a /proc in it. The default profiles forbid
      # both. Kubernetes unmasks /proc only for a pod that has a user namespace of its own.
      hostUsers: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: Unconfined}
        appArmorProfile: {type: Unconfined}
      containers:
        - name: sandbox
          image: wakeline
          args: [sandbox, --host, 0.0.0.0, --port, "8710", --data, /var/lib/wakeline]
          ports: [{name: http, containerPort: 8710}]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 8Gi}
          envFrom:
            - secretRef: {name: wakeline-sandbox}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            procMount: Unmasked
          volumeMounts:
            - {name: config, mountPath: /etc/wakeline}
            - {name: data, mountPath: /var/lib/wakeline}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: wakeline}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: 50Gi}}
---
apiVersion: v1
kind: Service
metadata:
  name: wakeline-sandbox
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: sandbox}
spec:
  selector: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: sandbox}
  ports: [{name: http, port: 8710, targetPort: http}]
---
# A template may give its commands the network. They get the internet, and no private address.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: wakeline-sandbox
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: sandbox}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: sandbox}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app.kubernetes.io/name: wakeline}}
        # Prometheus.
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: 8710}]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
