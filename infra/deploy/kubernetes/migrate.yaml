apiVersion: batch/v1
kind: Job
metadata:
  name: wakeline-migrate
  labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: migrate}
spec:
  backoffLimit: 3
  activeDeadlineSeconds: 600
  template:
    metadata:
      labels: {app.kubernetes.io/name: wakeline, app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: migrate
          image: wakeline
          args: [migrate]
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 512Mi}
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
