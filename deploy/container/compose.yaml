# A cluster on one machine. Put NOVELSYNC_TOKEN and POSTGRES_PASSWORD (letters and digits) in a file .env beside
# this one, then: docker compose up --build --detach
name: novelsync

x-novelsync: &novelsync
  build:
    context: ../..
    dockerfile: deploy/container/Dockerfile
  environment:
    NOVELSYNC_DATABASE_URL: postgres://novelsync:${POSTGRES_PASSWORD:?set it in .env}@postgres/novelsync
    NOVELSYNC_REDIS_URL: redis://redis
    NOVELSYNC_TOKEN: ${NOVELSYNC_TOKEN:?set it in .env}
  volumes: [data:/data]
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
  init: true
  restart: unless-stopped
  # Time for the longest job to end.
  stop_grace_period: 330s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

services:
  api:
    <<: *novelsync
    command: [novelsync, serve, --no-workers, --listen, "0.0.0.0:8080"]
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *novelsync
    command: [novelsync-worker]
    scale: 2

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: novelsync
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=novelsync]
      interval: 5s
    restart: unless-stopped

  redis:
    image: redis:8
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction]
    volumes: [redis:/data]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

volumes:
  data:
  postgres:
  redis:
