# Settings come from docker/.env, which docker/configure writes. See docs/docker.md.
name: detectboard

x-settings: &settings
  DETECTBOARD_URL: ${DETECTBOARD_URL:?run docker/configure first}
  DETECTBOARD_SECRET_KEY: ${DETECTBOARD_SECRET_KEY:?run docker/configure first}
  DETECTBOARD_SPLIT_KEY: ${DETECTBOARD_SPLIT_KEY:?run docker/configure first}
  DATABASE_URL: postgresql://detectboard:${POSTGRES_PASSWORD:?run docker/configure first}@postgres/detectboard
  CELERY_BROKER_URL: redis://:${REDIS_PASSWORD:?run docker/configure first}@redis/0

x-service: &service
  environment: *settings
  env_file: [.env]
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["files:/data/files"]
  depends_on:
    setup: { condition: service_completed_successfully }

x-site: &site
  <<: *service
  build: { context: .., dockerfile: docker/Dockerfile, target: web }

x-alive: &alive
  test: [CMD, sh, -c, 'test -n "$$(find "$$DETECTBOARD_HOME/alive" -mmin -1)"']
  interval: 30s
  start_period: 60s

x-worker: &worker
  <<: *service
  build: { context: .., dockerfile: docker/Dockerfile, target: worker-cpu }
  # What bubblewrap needs to make its own namespaces. The container still has no capability and is not root.
  security_opt:
    - no-new-privileges:true
    - seccomp=./seccomp.json
    - apparmor=detectboard-worker
    - systempaths=unconfined
  pids_limit: 4096
  volumes: ["files:/data/files", "models:/models"]
  healthcheck: *alive

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: detectboard
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/configure first}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, detectboard]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    # Nothing is saved: any message can be lost without harm.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?run docker/configure first}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run docker/configure first}
    healthcheck:
      test: [CMD, sh, -c, redis-cli ping | grep PONG]
      interval: 5s

  setup:
    <<: *site
    command: [setup]
    restart: "no"
    depends_on:
      postgres: { condition: service_healthy }
      redis: { condition: service_healthy }

  web:
    <<: *site
    command: [web, --bind, "0.0.0.0:8000"]
    ports: ["127.0.0.1:${DETECTBOARD_PORT:-8000}:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 15s
      start_period: 30s

  scheduler:
    <<: *site
    command: [reconciler]
    healthcheck: *alive

  worker:
    <<: *worker
    command: [worker, --gpu, none]

  trials:
    <<: *worker
    command: [worker, --queue, trials, --gpu, none]

  # For each further GPU, copy this service and change the number under `devices`. Its one card is still its first.
  gpu-worker:
    <<: *worker
    profiles: [gpu]
    build:
      context: ..
      dockerfile: docker/Dockerfile
      target: worker-cuda
      args: { TORCH_CUDA_INDEX: "${TORCH_CUDA_INDEX:-}" }
    command: [worker, --gpu, first]
    devices: ["nvidia.com/gpu=0"]

volumes:
  database:
  files:
  models:
