apiVersion: apps/v1
kind: Deployment
metadata:
  name: wakeline-worker
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
spec:
  replicas: 3  # any beyond kafka.partitions would be idle
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
    spec:
      terminationGracePeriodSeconds: 930  # fleet.drain_timeout, and 30 more
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: wakeline
          args: [worker, --host, 0.0.0.0, --port, "8701"]
          ports: [{name: http, containerPort: 8701}]
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          # Not /readyz: a restart does not mend an outage of Kafka or Cassandra, and cuts off runs.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
            terminationGracePeriodSeconds: 10  # a worker that hangs will not drain
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 2Gi}
          envFrom:
            - secretRef: {name: wakeline-servers}
            - secretRef: {name: wakeline-sandbox}
            - secretRef: {name: wakeline-worker, optional: true}  # of models and tools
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
  name: wakeline-worker
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
spec:
  # Only Prometheus uses it, and must also find the workers that are not ready.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
  ports: [{name: http, port: 8701, targetPort: http}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: wakeline-worker
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: worker}
