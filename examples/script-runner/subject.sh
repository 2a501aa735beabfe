#!/bin/sh
# Does what the conformance suite asks of its subject.
set -eu
object=$(cat)
field() { printf '%s' "$object" | kubectl label --local -f - read=true -o "jsonpath={$1}"; }

kubectl create configmap "$(field .metadata.name)" --from-literal="finalizing=$FINALIZING" \
  --dry-run=client -o json | kubectl apply --server-side -f -
case $(field .spec.action) in
  fail) field .spec.message >&2; exit 1 ;;
  requeue) echo '{ "requeueAfter": 3600000 }' >&3 ;;
  hang) sleep 3600 ;;
esac
