# The API, two workers, PostgreSQL and an S3 server. docs/reference/operations.md explains it.
#   docker/make-env && docker compose up --build --detach
name: scralign

x-scralign: &scralign
  build:
    context: .
    dockerfile: docker/Dockerfile
  environment: &stores
    SCRALIGN_DATABASE_URL: postgresql://scralign:${POSTGRES_PASSWORD:?run docker/make-env}@postgres/scralign
    SCRALIGN_STORAGE_URL: s3://scralign
    SCRALIGN_S3_ENDPOINT: http://s3:8333
    SCRALIGN_S3_ACCESS_KEY_ID: scralign
    SCRALIGN_S3_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/make-env}
  depends_on:
    postgres:
      condition: service_healthy
    bucket:
      condition: service_completed_successfully
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  api:
    <<: *scralign
    command: [serve, --no-worker]
    environment:
      <<: *stores
      SCRALIGN_ADMIN_TOKEN: ${SCRALIGN_ADMIN_TOKEN:?run docker/make-env}
    # Plain HTTP, so for this machine alone. Put a TLS proxy in front, or give it a certificate.
    ports: ["127.0.0.1:8000:8000"]
    volumes: ["scratch:/data", "backups:/backups"]

  worker:
    <<: *scralign
    command: [worker]
    volumes: ["scratch:/data"]
    # A worker has no port. If one hangs, another takes its job.
    healthcheck:
      disable: true
    deploy:
      replicas: 2

  postgres:
    image: postgres:15
    environment:
      POSTGRES_USER: scralign
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=scralign]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    entrypoint: [weed]
    # Only the S3 port asks for keys, so the other ports stay on the container's loopback.
    command:
      - server
      - -dir=/data
      - -ip=127.0.0.1
      - -master.telemetry=false
      - -master.volumeSizeLimitMB=1024
      - -volume.max=0
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment:
      AWS_ACCESS_KEY_ID: scralign
      AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?run docker/make-env}
    volumes: ["files:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  # Makes the bucket, and has each write to it synced before it is acknowledged.
  bucket:
    image: chrislusf/seaweedfs:4.18
    network_mode: service:s3
    entrypoint: [sh, -c]
    command:
      - |
        weed shell -master=127.0.0.1:9333 <<END
        fs.configure -locationPrefix=/buckets/scralign/ -fsync -apply
        s3.bucket.create -name scralign
        END
    depends_on:
      s3:
        condition: service_healthy

volumes:
  database:
  files:
  scratch:
  backups:
