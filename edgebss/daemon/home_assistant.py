"""The discovery message that makes the daemon a device in Home Assistant."""

import re
from typing import Any

from edgebss import __version__
from edgebss.config.service import MqttOutput
from edgebss.hearing.settings import MAX_VOLUME_DB, MIN_VOLUME_DB


def base_topic(settings: MqttOutput) -> str:
    return f"edgebss/{settings.site_id}"


def device_id(settings: MqttOutput) -> str:
    """Home Assistant takes only ASCII letters, digits, _ and -. Other characters are spelt out, so ids stay apart."""
    return "edgebss_" + re.sub(r"[^A-Za-z0-9_-]", lambda found: f"-{ord(found[0]):x}-", settings.site_id)


def discovery_topic(settings: MqttOutput) -> str:
    return f"{settings.discovery_prefix}/device/{device_id(settings)}/config"


def discovery(settings: MqttOutput, programs: list[str]) -> dict[str, Any]:
    base = base_topic(settings)

    def entity(platform: str, name: str, value: str, **options: Any) -> dict[str, Any]:
        return {"platform": platform, "name": name, "value_template": f"{{{{ {value} }}}}", **options}

    def reading(name: str, key: str, unit: str, **options: Any) -> dict[str, Any]:
        return entity("sensor", name, f"value_json.{key}", unit_of_measurement=unit, **options)

    def control(command: str, platform: str, name: str, value: str, allowed: bool, **options: Any) -> dict[str, Any]:
        if allowed:
            return entity(platform, name, value, command_topic=f"{base}/set/{command}", **options)
        return entity("binary_sensor" if platform == "switch" else "sensor", name, value)

    def switch(key: str) -> str:
        return f"'ON' if value_json.{key} else 'OFF'"

    can, decibels = settings.commands, {"step": 1, "unit_of_measurement": "dB"}
    diagnostic = {"entity_category": "diagnostic"}
    components = {
        "program": control("program", "select", "Program", "value_json.program", can, options=programs),
        "volume": control(
            "volume", "number", "Volume", "value_json.volume_db", can, min=MIN_VOLUME_DB, max=MAX_VOLUME_DB, **decibels
        ),
        "mute": control("mute", "switch", "Mute", switch("muted"), can),
        "look": control("look", "text", "Look direction", "value_json.look_deg", can),
        "suppression": control(
            "suppression", "number", "Suppression", "value_json.suppression_db", can, min=0, max=60, **decibels
        ),
        "record": control("record", "switch", "Recording", switch("recording"), can and settings.allow_record),
        "direction": reading("Voice direction", "direction_deg", "°"),
        "level": reading("Output level", "levels_dbfs.enhanced", "dBFS", enabled_by_default=False),
        "state": entity("sensor", "State", "value_json.state", **diagnostic),
        "microphones": entity("sensor", "Microphones", "value_json.microphones", **diagnostic),
        "dropouts": entity("sensor", "Dropouts", "value_json.dropouts", state_class="total_increasing", **diagnostic),
    }
    identity = device_id(settings)
    return {
        "device": {"identifiers": [identity], "name": f"edgebss {settings.site_id}", "sw_version": __version__},
        "origin": {"name": "edgebss", "sw_version": __version__},
        "availability_topic": f"{base}/availability",
        "state_topic": f"{base}/state",
        "components": {key: {**part, "unique_id": f"{identity}_{key}"} for key, part in components.items()},
    }
