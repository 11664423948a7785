"""Publishes one series: python3 produce.py BROKER. Needs the kafka-python package."""
import json
import socket
import sys
import time

from kafka import KafkaProducer

host: str = socket.gethostname()
now: int = int(time.time() * 1000)
message: str = json.dumps({"metrics": [
    {"metricname": "orders.open", "appid": "shop", "hostname": host, "starttime": now, "metrics": {now: 42}},
]})

producer: KafkaProducer = KafkaProducer(bootstrap_servers=sys.argv[1], acks="all")
producer.send("ambari-metrics", key=host.encode(), value=message.encode()).get(timeout=30)
producer.close()
