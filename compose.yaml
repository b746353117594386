# A school's installation. docs/deployment.md says how to start it.
name: secondreader

x-part: &part
  build:
    context: .
    args:
      ENCODER: ${ENCODER:-}
      ESSAY_ENCODER: ${ESSAY_ENCODER:-}
      MULTILINGUAL: ${MULTILINGUAL:-}
  restart: unless-stopped
  init: true
  stop_grace_period: 20s
  environment:
    SITE_URL: ${SITE_URL:?such as https://essays.school.example}
    DATABASE_URL: postgres://secondreader:${POSTGRES_PASSWORD:?of letters and digits}@postgres/secondreader
    REDIS_URL: redis://redis/0
    # Only the proxy publishes a port, so nothing else can reach the web server.
    TRUSTED_PROXY: "*"
    LOG_FORMAT: json
    EMAIL_URL: ${EMAIL_URL:-}
    EMAIL_FROM: ${EMAIL_FROM:-}
    TIME_ZONE: ${TIME_ZONE:-}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  web:
    <<: *part
    command: start --only web
  worker:
    <<: *part
    command: start --only worker
  sweeper:
    <<: *part
    command: start --only sweeper --metrics-port 9100

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: secondreader
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username secondreader
      interval: 5s
      start_period: 60s

  redis:
    image: redis:7.2
    restart: unless-stopped
    # It carries only wake-ups, so it need not save anything.
    command: ["redis-server", "--save", ""]

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      SITE_URL: ${SITE_URL}
      UPSTREAM: web:8000
    ports:
      - "80:80"
      - "443:443"
    volumes:
      - ./deploy/Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  certificates:
  data:
  postgres:
