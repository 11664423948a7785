#!/bin/sh
# This also runs on an upgrade. For a removal, dpkg passes "remove" and rpm passes 0.
set -e
case "$1" in
remove | 0)
  if [ -d /run/systemd/system ]; then
    systemctl disable --now ams-consumer.service ams-consumer-gateway.service
  fi
  ;;
esac
