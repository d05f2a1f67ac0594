# streamgauge beside vLLM in one pod. The Service reaches the engine only through it.
# Build deploy/Dockerfile, push the image and name it below. Then:
#   kubectl create secret generic streamgauge --from-literal=admin-token="$(openssl rand -hex 24)"
#   kubectl apply -f deploy/kubernetes/sidecar.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: llm
spec:
  selector:
    matchLabels: {app: llm}
  template:
    metadata:
      labels: {app: llm}
    spec:
      terminationGracePeriodSeconds: 150
      securityContext:
        fsGroup: 65532
      containers:
        - name: engine
          image: vllm/vllm-openai:v0.10.2
          args: [--model, Qwen/Qwen3-8B, --host, 127.0.0.1, --port, "8000", --enable-prompt-tokens-details, --reasoning-parser, qwen3]
          resources:
            limits: {nvidia.com/gpu: 1}
          lifecycle:
            # Both containers are stopped at once, and the engine must outlast the proxy's streams.
            preStop:
              exec:
                command: [sleep, "130"]
        - name: streamgauge
          image: streamgauge:local
          args: [serve, --upstream, "llm=127.0.0.1:8000", --listen, ":8400", --admin, ":8401", --ask-usage, --log, json, --drain-timeout, 2m]
          env:
            - name: STREAMGAUGE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: {name: streamgauge, key: admin-token}
            # A port with only the metrics, which needs no token.
            - {name: OTEL_METRICS_EXPORTER, value: prometheus}
            - {name: OTEL_EXPORTER_PROMETHEUS_HOST, value: 0.0.0.0}
          ports:
            - {name: http, containerPort: 8400}
            - {name: admin, containerPort: 8401}
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
          # The engine's own /health, through the proxy.
          readinessProbe:
            httpGet: {path: /health, port: http}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: records, mountPath: /data}
            - {name: scratch, mountPath: /tmp}
      volumes:
        # Records last as long as the pod. A PersistentVolumeClaim keeps them.
        - name: records
          emptyDir: {sizeLimit: 2Gi}
        # SQLite sorts large results in a temporary file.
        - {name: scratch, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: llm
spec:
  selector: {app: llm}
  ports:
    - {name: http, port: 80, targetPort: http}
