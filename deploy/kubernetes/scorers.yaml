# Scorers keep nothing and have no writable disk. Scale them up to the number of partitions.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stream-lda-scorer
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: stream-lda, app.kubernetes.io/component: scorer }
  template:
    metadata:
      labels: { app.kubernetes.io/name: stream-lda, app.kubernetes.io/component: scorer }
    spec:
      automountServiceAccountToken: false
      # Or the Service would add STREAM_LDA_* variables of its own.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 20
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: stream-lda
          image: stream-lda
          args: [run, --role, scorer]
          env:
            - { name: STREAM_LDA_CONFIG, value: /etc/stream-lda/settings.toml }
          envFrom:
            - secretRef: { name: stream-lda, optional: true }
          ports:
            - { name: http, containerPort: 9464 }
          # /healthz passes while Kafka or Redis is down, so an outage restarts nothing.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 500m, memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/stream-lda, readOnly: true }
      volumes:
        - name: settings
          configMap: { name: stream-lda }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: stream-lda-scorer
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: stream-lda, app.kubernetes.io/component: scorer }
