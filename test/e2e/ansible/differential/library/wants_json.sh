#!/bin/sh
# WANT_JSON
echo "{\"has_arguments\": $(grep -c colour "$1")}"
