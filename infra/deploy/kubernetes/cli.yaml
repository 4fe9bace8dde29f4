# A place to run `wakeline keys` and `wakeline check`. Nodes refuse to start until there is a key,
# and a Job that made one would leave it in a log.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: wakeline-cli
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: cli}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: cli}
  template:
    metadata:
      labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: cli}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: cli
          image: wakeline
          command: [tini, --, sleep, infinity]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 1Gi}
          envFrom:
            - secretRef: {name: wakeline-servers}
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
