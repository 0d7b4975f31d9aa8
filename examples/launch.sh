#!/usr/bin/env bash
# Runs a training command on this machine's devices, or as one host among several.
#
# GPU hosts, after pip install '.[jax-cuda]':
#   launch.sh pretrain --backend jax --data DATA --output RUN --model modern-base
#   HOSTS=a:2222,b:2222 INDEX=0 launch.sh pretrain ...    # on a, and with INDEX=1 on b
#
# TPU VMs, after pip install '.[tpu]' on each. The VMs of a slice find each other:
#   gcloud compute tpus tpu-vm ssh NAME --worker all --command \
#       'launch.sh pretrain --strategy tpu --data gs://BUCKET/data --output gs://BUCKET/run --model modern-base'
#
# All the hosts must see the same --data and --output. A run that fails is started again, up to TRIES
# times, and resumes from its last checkpoint. One that was stopped, or given bad flags, is not.
set -u
if [ -n "${HOSTS:-}" ]; then
    workers="\"${HOSTS//,/\",\"}\""
    export TF_CONFIG="{\"cluster\":{\"worker\":[$workers]},\"task\":{\"type\":\"worker\",\"index\":${INDEX:?}}}"
fi

stopped= child=
trap 'stopped=1; kill -TERM $child 2> /dev/null' INT TERM
for _ in $(seq "${TRIES:-3}"); do
    maskmill-train "$@" &
    child=$!
    wait $child
    status=$?
    [ -z "$stopped" ] || { wait $child; exit 1; }
    [ $status -ne 0 ] && [ $status -ne 2 ] || break
done
exit $status
