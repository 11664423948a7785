#!/bin/sh
# An upgrade restarts a running service. A first install starts nothing: the config does not name the servers yet.
set -e
if [ -d /run/systemd/system ]; then
  systemctl daemon-reload
  systemctl try-restart ams-consumer.service
fi
