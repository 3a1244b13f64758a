# Targets: web (also the scheduler's), worker-cpu and worker-cuda. Build from the repository's root.
ARG PYTHON=python:3.15-slim-trixie

FROM ${PYTHON} AS environment
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/detectboard/bin:$PATH
RUN python -m venv /opt/detectboard
COPY constraints.txt /source/
WORKDIR /source

FROM environment AS wheel
COPY . /source
RUN pip wheel --no-deps --wheel-dir /wheel .

FROM environment AS build-cpu
ARG TORCH_CPU_INDEX=https://download.pytorch.org/whl/cpu
RUN pip install --constraint constraints.txt --no-deps --index-url "$TORCH_CPU_INDEX" torch
COPY --from=wheel /wheel /wheel
RUN pip install --constraint constraints.txt "$(ls /wheel/*.whl)[s3,stylometry,shap]" \
 && python -m spacy download en_core_web_sm

FROM build-cpu AS build-web
RUN pip uninstall --yes torch transformers peft accelerate spacy thinc blis en_core_web_sm shap numba llvmlite xgboost-cpu

# torch brings the CUDA libraries, and the host brings the driver. Older cards need another torch than PyPI's.
FROM environment AS build-cuda
COPY --from=wheel /wheel /wheel
RUN pip install --constraint constraints.txt "$(ls /wheel/*.whl)[s3,stylometry,shap,four-bit]" \
 && python -m spacy download en_core_web_sm
ARG TORCH_CUDA_INDEX=
RUN [ -z "$TORCH_CUDA_INDEX" ] || pip install --force-reinstall --index-url "$TORCH_CUDA_INDEX" torch

FROM ${PYTHON} AS runtime
RUN useradd --uid 10001 --home-dir /data --create-home detectboard \
 && install --directory --owner detectboard --mode 700 /data/files /models
ENV PATH=/opt/detectboard/bin:$PATH DETECTBOARD_HOME=/data HF_HOME=/models DETECTBOARD_LOG_FORMAT=json PYTHONUNBUFFERED=1
WORKDIR /data
ENTRYPOINT ["detectboard"]

FROM runtime AS web
COPY --from=build-web /opt/detectboard /opt/detectboard
USER 10001
EXPOSE 8000
CMD ["web", "--bind", "0.0.0.0:8000"]

FROM runtime AS sandbox
RUN apt-get update && apt-get install --yes --no-install-recommends bubblewrap && rm -rf /var/lib/apt/lists/*
USER 10001
CMD ["worker"]

FROM sandbox AS worker-cpu
COPY --from=build-cpu /opt/detectboard /opt/detectboard

FROM sandbox AS worker-cuda
COPY --from=build-cuda /opt/detectboard /opt/detectboard
