#!/bin/sh
# An upgrade restarts the services that run. A first install starts nothing: the config does not name the servers yet.
set -e
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart ams-consumer.service ams-consumer-gateway.service
fi
