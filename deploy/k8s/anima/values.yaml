# docs/cluster.md explains these.

# No image is published: build the Dockerfile, push it, and name it here.
image:
  repository: anima
  tag: ""  # default: the chart's appVersion
  pullPolicy: IfNotPresent
  # The chat models and embedders that it holds.
  models: [HuggingFaceTB/SmolLM2-1.7B-Instruct, sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2]
imagePullSecrets: []  # such as [{name: registry}]

# The organisation file, as a map, or as text with --set-file organisation=org.yaml. Default: files/organisation.yaml.
organisation:
# What its `identity_file`, `skills` and `imports` name: each file's path, and its text.
organisationFiles: {}

# Makes a provider's model the organisation's `main`. With neither this nor vLLM, the default model runs on the CPU.
api:
  model: ""  # a LiteLLM name, such as openai/gpt-5.4-mini
  keySecret: {name: "", key: api-key}
# Lets each worker fetch local chat models and embedders from the model hub, for those that the image does not hold.
downloadModels: false

# Overrides as for `anima up`, such as limits.steps=30.
settings: []
# For the variables that the file names in api_key_env, env_from and headers_env, and for LINE's.
env: []
envFrom: []  # such as [{secretRef: {name: model-keys}}]
# A claim that every worker can mount (ReadWriteMany), for the folders in which Animas run commands.
workClaim: ""

actors:
  awake: 16
  inference: 2
  projectors: 2
  consolidators: 1
  forgetters: 1
# How long an upgrade lets running turns finish. Those that do not finish resume from the log.
drainSeconds: 60

# It runs `anima up`: it applies the file and keeps the actors alive.
supervisor:
  resources:
    requests: {cpu: 100m, memory: 512Mi}
    limits: {memory: 2Gi}
  placement: {}  # here and below: nodeSelector, tolerations, affinity, priorityClassName, runtimeClassName

gateway:
  replicas: 2
  allowedHosts: []  # besides the Service's names and the Ingress's
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  placement: {}

# `anima log export`, onto a volume that outlasts `helm uninstall`.
backup:
  enabled: true
  schedule: "0 3 * * *"  # in UTC
  keep: 7
  storage: {size: 20Gi, className: ""}  # each backup is whole, so for `keep` of them and one more
  claim: ""  # one of your own, in place of `storage`
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 1Gi}
  placement: {}
# Holds the supervisor, the gateways and the CronJob back, so that a backup can be imported into the empty broker.
restoring: false

ingress:
  enabled: false
  className: ""
  host: ""  # default: any
  tlsSecret: ""
  annotations: {}

ray:
  # A RayCluster in place of Deployments. It needs the KubeRay operator, 1.6 or newer.
  kuberay:
    enabled: false
    autoscaling: true
    idleSeconds: 300
  head:
    resources:
      requests: {cpu: 100m, memory: 512Mi}
      limits: {memory: 2Gi}
    placement: {}
  # Groups of workers. `slots` are Ray resources: how many actors of each kind one worker of the group takes.
  workers:
    main:
      replicas: 2
      maxReplicas: 8  # with KubeRay's autoscaling
      slots: {anima: 20, keeper: 1, scheduler: 1, inference: 2, projector: 2, consolidator: 2, forgetter: 2}
      resources:
        requests: {cpu: "1", memory: 3Gi}
        limits: {memory: 8Gi}
      placement: {}

# Each store runs here unless `external.url` is given. That URL holds no password: `passwordSecret` does.
nats:
  image: nats:2.10.27-alpine
  # Also the copies of each stream on an external broker. Once installed, it cannot change between 1 and more.
  replicas: 3
  storage: {size: 20Gi, className: ""}
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {memory: 2Gi}
  placement: {}
  external:
    url: ""  # such as tls://nats.example.com:4222; several are joined by commas
    user: ""
    passwordSecret: {name: "", key: password}

postgres:
  image: postgres:17-bookworm
  storage: {size: 20Gi, className: ""}
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {memory: 2Gi}
  placement: {}
  external:
    url: ""  # such as postgresql://anima@db.example.com:5432/anima?sslmode=require
    passwordSecret: {name: "", key: password}

qdrant:
  image: qdrant/qdrant:v1.20.2-unprivileged
  storage: {size: 20Gi, className: ""}
  resources:
    requests: {cpu: 200m, memory: 512Mi}
    limits: {memory: 4Gi}
  placement: {}
  external:
    url: ""  # such as https://qdrant.example.com:6333
    passwordSecret: {name: "", key: api-key}

vllm:
  enabled: false
  image: vllm/vllm-openai:v0.35.0
  hubTokenSecret: {name: "", key: token}
  # Each becomes the organisation's model of that name, and may override any key of `defaults`.
  # One without a toolCallParser is used in mode B.
  models: {}  # when empty: {main: {model: Qwen/Qwen2.5-7B-Instruct, toolCallParser: hermes}}
  defaults:
    contextWindow: 32768
    gpus: 1
    args: []
    replicas: 1
    # Scaling on the queue needs KEDA and a Prometheus.
    autoscaling: {enabled: false, maxReplicas: 4, requestsPerReplica: 32}
    # Several replicas share it if it is ReadWriteMany. Otherwise each new Pod downloads the weights into its own.
    cache: {size: 100Gi, className: "", accessMode: ReadWriteOnce}
    sharedMemory: 4Gi
    resources:
      requests: {cpu: "2", memory: 16Gi}
      limits: {memory: 48Gi}
    placement:
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]

# In place of the generated Secret, for tools that render without asking the cluster, such as Argo CD.
existingSecret: ""

# For NATS, PostgreSQL, Qdrant and vLLM. Without `existingSecret`, the chart makes an authority and a certificate.
tls:
  enabled: false
  existingSecret: ""  # with tls.crt, tls.key and ca.crt

networkPolicy:
  enabled: true
  # Peers, as in a NetworkPolicy. By default, the Pods of this namespace.
  publishersFrom: [{podSelector: {}}]  # to NATS
  gatewayFrom: [{podSelector: {}}]  # with an Ingress, anybody
  monitoringFrom: [{namespaceSelector: {}}]  # to the metrics, for your own Prometheus and for KEDA
  extraEgress: []  # rules for the workers, the gateway and the supervisor

observability:
  # A collector, Tempo, Prometheus and Grafana.
  bundled: false
  # Whether spans hold what people and Animas said. Default: only with the bundle.
  messageText:
  traceRetention: 24h
  metricRetention: 15d
  alertmanagers: []  # host:port, for the bundled Prometheus

  # Or your own. The bundle and otlpEndpoint exclude each other.
  otlpEndpoint: ""  # OTLP over HTTP, such as http://collector.monitoring.svc:4318
  prometheusUrl: ""  # for KEDA
  serviceMonitor: {enabled: false, labels: {}}
  prometheusRule: {enabled: false, labels: {}}
  dashboards: {enabled: false, labels: {grafana_dashboard: "1"}}

  collector:
    image: otel/opentelemetry-collector:0.128.0
    resources:
      requests: {cpu: 50m, memory: 128Mi}
      limits: {memory: 512Mi}
  tempo:
    image: grafana/tempo:2.8.2
    storage: {size: 10Gi, className: ""}
    resources:
      requests: {cpu: 100m, memory: 512Mi}
      limits: {memory: 2Gi}
  prometheus:
    image: prom/prometheus:v3.5.0
    storage: {size: 10Gi, className: ""}
    resources:
      requests: {cpu: 100m, memory: 256Mi}
      limits: {memory: 2Gi}
  grafana:
    image: grafana/grafana:12.1.1
    resources:
      requests: {cpu: 50m, memory: 256Mi}
      limits: {memory: 1Gi}
