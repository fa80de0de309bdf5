# Serves the ready model, with no PyTorch and no network. docs/serving.md has the commands.
FROM python:3.11-slim

COPY pyproject.toml README.md LICENSE /app/source/
COPY src /app/source/src/
RUN python -m venv /app/venv \
    && /app/venv/bin/pip install --quiet --no-cache-dir --no-compile "/app/source[serve]" \
    && rm -r /app/source

# To serve a model of your own, mount its folder over this one.
ARG READY=builtin:moderation
RUN ANNOBERT_CACHE=/app/cache /app/venv/bin/annobert export "$READY" --int8 --out /model \
    && rm -rf /app/cache

ENV ANNOBERT_MODEL=/model ANNOBERT_HOST=0.0.0.0
USER 10001:10001
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
ENTRYPOINT ["/app/venv/bin/annobert", "serve"]
