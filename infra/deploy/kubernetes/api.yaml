apiVersion: apps/v1
kind: Deployment
metadata:
  name: wakeline-api
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
    spec:
      terminationGracePeriodSeconds: 30
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: api
          image: wakeline
          args: [api, --host, 0.0.0.0, --port, "8700"]
          ports: [{name: http, containerPort: 8700}]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Requests still arrive for a moment after a pod has left its Service.
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 500m, memory: 512Mi}
            limits: {memory: 1Gi}
          envFrom:
            - secretRef: {name: wakeline-servers}
            - secretRef: {name: wakeline-sandbox}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/wakeline}
            - {name: ca, mountPath: /etc/wakeline-ca}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: config, configMap: {name: wakeline}}
        - {name: ca, configMap: {name: wakeline-ca, optional: true}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: wakeline-api
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
spec:
  selector: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
  ports: [{name: http, port: 8700, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wakeline-api
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: api}
