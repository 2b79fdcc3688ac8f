"""The service: supervisor, audio worker, control, MQTT and systemd."""
