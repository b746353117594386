# onnxruntime has no build for Python 3.15.
FROM python:3.14-slim

ENV DATA_DIR=/data HF_HOME=/opt/encoder HOST=0.0.0.0 PYTHONUNBUFFERED=1

COPY requirements.txt /source/
RUN pip install --no-cache-dir --only-binary :all: -r /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source \
    && rm -r /source \
    && useradd --create-home secondreader \
    && install -d -m 700 -o secondreader /data /opt/encoder

USER secondreader
WORKDIR /home/secondreader
# Empty for the default encoder.
ARG ENCODER=""
ARG ESSAY_ENCODER=""
# Any value adds the essay encoder for languages other than English.
ARG MULTILINGUAL=""
ENV ENCODER=$ENCODER ESSAY_ENCODER=$ESSAY_ENCODER
# The build fails if this cannot fetch the encoders. The key is a throwaway, so none is baked in.
# The essay encoder's checkpoints are not needed once it is built.
RUN SECRET_KEY=unused secondreader setup ${MULTILINGUAL:+--multilingual} \
    && rm -rf "$HF_HOME"/hub/models--FacebookAI--* "$HF_HOME"/xet

VOLUME /data
EXPOSE 8000
ENTRYPOINT ["secondreader"]
CMD ["start"]
