#!/bin/sh
set -eu
object=$(cat)
field() { printf '%s' "$object" | kubectl label --local -f - read=true -o "jsonpath={$1}"; }

kubectl create configmap "$(field .metadata.name)" --from-literal="greeting=Hello, $(field .spec.to)" \
  --dry-run=client -o json | kubectl apply --server-side -f -
echo '{ "status": { "greeted": true } }' >&3
