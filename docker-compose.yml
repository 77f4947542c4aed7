# Copy .env.example to .env, then `docker compose up --build --wait`. See docs/cluster.md.
name: roadproof

x-roadproof: &roadproof
  build: .
  user: ${ROADPROOF_USER:-1000:1000}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes:
    - type: bind
      source: ${ROADPROOF_HOME:?Set it in .env to the folder that holds studies/}
      target: /srv/roadproof
      bind: {create_host_path: false}
  environment:
    ROADPROOF_POSTGRES_URL: postgresql://roadproof@postgres:5432/roadproof
    PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?Set it in .env}
    ROADPROOF_REDIS_URL: ${REDIS_PASSWORD:+redis://:${REDIS_PASSWORD}@redis:6379/0}
    ROADPROOF_SITES_URL: &sites ${ROADPROOF_SITES_URL:-http://127.0.0.1:${REPORTS_PORT:-3001}}

x-health: &health
  interval: 60s
  timeout: 30s
  start_period: 120s
  start_interval: 5s

x-healthy: &healthy
  condition: service_healthy

services:
  code:
    <<: *roadproof
    command: [roadproof, serve, --only, code, --port, "3000", --host, 0.0.0.0]
    healthcheck: {<<: *health, test: [CMD, roadproof, health, code, --port, "3000"]}
    depends_on: {postgres: *healthy}

  daemon:
    <<: *roadproof
    command: [roadproof, serve, --only, daemon, --port, "3000", --code-host, code]
    healthcheck: {<<: *health, test: [CMD, roadproof, health, daemon]}
    depends_on: {code: *healthy}

  ui:
    <<: *roadproof
    command: [roadproof, serve, --only, ui, --port, "3000", --host, 0.0.0.0, --code-host, code]
    healthcheck: {<<: *health, test: [CMD, roadproof, health, ui, --port, "3000"]}
    ports: ["127.0.0.1:${UI_PORT:-3000}:3000"]
    depends_on: {daemon: *healthy}

  reports:
    <<: *roadproof
    command: [roadproof, serve, --only, reports, --port, "3000", --host, 0.0.0.0]
    environment:
      ROADPROOF_SITES_URL: *sites
      FORWARDED_ALLOW_IPS: "*"  # a proxy on the host arrives from the container network's gateway
    healthcheck: {<<: *health, test: [CMD, roadproof, health, reports, --port, "3000"]}
    ports: ["127.0.0.1:${REPORTS_PORT:-3001}:3001"]

  worker:
    <<: *roadproof
    profiles: [cluster]
    command: [roadproof, worker]
    deploy:
      replicas: ${WORKERS:-2}
    stop_grace_period: 5m
    healthcheck: {<<: *health, test: [CMD, roadproof, health, worker]}
    depends_on: {postgres: *healthy, redis: *healthy}

  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: roadproof
      POSTGRES_PASSWORD: *postgres-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck: {<<: *health, test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432"]}

  redis:
    image: redis:7-bookworm
    profiles: [cluster]
    user: redis
    restart: unless-stopped
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:-}
    # It refuses to start without a password, which it reads from its input, as a list of processes
    # would show an argument. It holds only the steps of running builds.
    command:
      - sh
      - -c
      - |
        : "$${REDISCLI_AUTH:?Set REDIS_PASSWORD in .env}"
        exec redis-server - --bind 0.0.0.0 --port 6379 --save '' <<END
        requirepass "$$REDISCLI_AUTH"
        END
    healthcheck: {<<: *health, test: [CMD, redis-cli, -e, -p, "6379", ping]}

volumes:
  postgres:
