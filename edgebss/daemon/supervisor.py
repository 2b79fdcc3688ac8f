"""The daemon's main process. One thread takes every decision; the others only bring it commands."""

import contextlib
import logging
import queue
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from edgebss.config.schema import Config
from edgebss.config.service import FileCapture, MqttOutput, StdinCapture, device_output, socket_path, state_directory
from edgebss.daemon import status
from edgebss.daemon.commands import VOLUME_STEP_DB, Command, parse_command
from edgebss.daemon.control_socket import ControlServer
from edgebss.daemon.hat import Button, Lights
from edgebss.daemon.messages import Steer
from edgebss.daemon.notify import Notifier
from edgebss.daemon.output import RingOutput, readable
from edgebss.daemon.outputs import Outputs
from edgebss.daemon.pipeline import Pipeline, stream_settings
from edgebss.daemon.state import StateStore
from edgebss.errors import EdgebssError, InputError
from edgebss.hearing.settings import MAX_VOLUME_DB, MIN_VOLUME_DB

log = logging.getLogger(__name__)

TICK_S, STARTING_TICK_S = 0.05, 0.005
CLOSE_S = 3.0
STUCK_OUTPUT_S = 4.0

Answer = dict[str, Any]
Job = tuple[Callable[[], dict[str, Any] | None], "queue.SimpleQueue[Answer]"]


def _steering(config: Config) -> Steer:
    return Steer(_program_named(config, config.program), config.array.look_deg, config.suppression_db)


def _program_named(config: Config, name: str) -> str:
    config.stages(name)
    return next(known for known in reversed(config.program_names()) if known.lower() == name.lower())


def _check_buttons(config: Config) -> None:
    for key in ("press", "hold"):
        try:
            parse_command(getattr(config.service, key))
        except InputError as error:
            raise InputError(f"service.{key}: {error}") from None


class Supervisor:
    """`load` gives the config, at the start and at every reload."""

    def __init__(self, load: Callable[[], Config]) -> None:
        self._load = load
        self._config = load()
        self._jobs: queue.SimpleQueue[Job] = queue.SimpleQueue()
        self._notifier = Notifier()
        self._outputs = Outputs(self._ask_remotely)
        self._stopping = self._ready = False
        self._record: bool | None = None  # What the last command asked for.
        self._reloads = 0
        self._reload_error: str | None = None
        self._told: list[str] = []

    def run(self) -> None:
        """Returns when a signal says so, or when a file or pipe has ended."""
        signal.signal(signal.SIGHUP, lambda *_: self._jobs.put((self._reload, queue.SimpleQueue())))
        config = self._config
        _check_buttons(config)
        with contextlib.ExitStack() as cleanup:
            self._store = StateStore(state_directory(config.service))
            cleanup.callback(self._store.save)
            self._lights = Lights(config.service.lights)
            cleanup.callback(self._lights.show)
            cleanup.callback(self._close_outputs)
            self._pipeline = Pipeline(config, _steering(config), self._outputs, self._store)
            cleanup.callback(self._pipeline.close)
            prepared = self._outputs.prepare(config.outputs)
            self._pipeline.check(config, _steering(config))
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, self._stop)
            if config.service.socket or self._store.owned:
                cleanup.callback(ControlServer(socket_path(config.service), self._ask).close)
            self._record = False if self._store.state.recording_stopped else None
            self._commit_outputs(prepared)
            cleanup.callback(Button(config.service.button, self._on_button).close)
            cleanup.callback(self._notifier.send, "STOPPING=1")
            self._serve()
        if self._pipeline.state == "finished":
            self._report_losses()

    def _serve(self) -> None:
        while not self._stopping and self._pipeline.state != "finished":
            self._tick()
            with contextlib.suppress(queue.Empty):
                job, answers = self._jobs.get(timeout=STARTING_TICK_S if self._pipeline.state == "starting" else TICK_S)
                try:
                    told = job() or status.controls(self._pipeline, self._outputs, self._store)
                    answers.put({"ok": True, "status": told})
                except EdgebssError as error:
                    answers.put({"ok": False, "error": str(error), "exit_code": error.exit_code})

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _tick(self) -> None:
        pipeline, outputs = self._pipeline, self._outputs
        pipeline.tend()
        controls = status.controls(pipeline, outputs, self._store)
        self._lights.show(
            muted=controls["muted"],
            recording=any(output.keeps_sound for output in outputs.running.values()),
            waiting=pipeline.state != "running" or bool(pipeline.player and pipeline.player.problem),
        )
        for output in outputs.running.values():
            output.report(controls, self._status)
        self._tell_news(controls)
        if not self._ready and pipeline.state != "starting":
            self._ready = True
            self._notifier.send("READY=1")
        if pipeline.state != "running" or (pipeline.moving and self._sound_arrives()):
            self._notifier.feed_watchdog()

    def _sound_arrives(self) -> bool:
        """If the sound goes only to a pipe, a broken one ends the daemon and a stuck one starves the watchdog."""
        outputs = [
            output
            for settings, output in self._outputs.running.items()
            if not isinstance(settings, MqttOutput) or settings.audio
        ]
        shared = self._pipeline.shared
        if not shared or device_output(self._config.outputs) or [output.kind for output in outputs] != ["stdout"]:
            return True
        if (position := outputs[0].position) is None:
            raise BrokenPipeError if outputs[0].reader_left else EdgebssError(outputs[0].problem)
        return readable(shared) - position < STUCK_OUTPUT_S * shared.timing.rate

    def _tell_news(self, controls: dict[str, Any]) -> None:
        """Logs each change of circumstances once."""
        pipeline = self._pipeline
        news = status.problems(pipeline, self._outputs, self._store)
        if pipeline.state == "running" and pipeline.opened and pipeline.design:
            news.insert(0, f"listening to {pipeline.opened.name} at {pipeline.opened.rate_hz} Hz")
            news += filter(None, [pipeline.design.cap_reason])
        news += [
            output.lost_sound for output in self._outputs.running.values() if output.skipped_s and output.lost_sound
        ]
        if controls["muted"]:
            news.append("muted")
        if self._record is False and self._outputs.recorders:
            news.append("not recording until `edgebss ctl record on`")
        if self._reload_error:
            news.append(f"reload refused, so the old config stays: {self._reload_error}")
        if news != self._told:
            for line in news:
                if line not in self._told:
                    log.info("%s", line)
            self._told = news
            self._notifier.tell("; ".join(news))

    def _status(self) -> dict[str, Any]:
        return {
            **status.controls(self._pipeline, self._outputs, self._store),
            "problems": status.problems(self._pipeline, self._outputs, self._store),
            "reloads": self._reloads,
            "reload_error": self._reload_error,
            **status.measurements(self._pipeline, self._outputs),
        }

    def _ask(self, line: str, allow: Callable[[Command], None] = lambda _: None) -> Answer:
        """Called by the other threads; waits for the main one."""

        def job() -> dict[str, Any] | None:
            command = parse_command(line)
            allow(command)
            if command.name == "status":
                return self._status()
            self._obey(command)
            return None

        answers: queue.SimpleQueue[Answer] = queue.SimpleQueue()
        self._jobs.put((job, answers))
        return answers.get()

    def _ask_remotely(self, line: str, may_record: bool) -> Answer:
        def allow(command: Command) -> None:
            if command.name == "reload":
                raise InputError("reload is taken only from the local socket")
            if command.name == "record" and self._switched(command.value, self._is_recording) and not may_record:
                raise InputError("starting a recording from MQTT needs `allow_record: true` in the config")

        return self._ask(line, allow)

    def _on_button(self, held: bool) -> None:
        answer = self._ask(self._config.service.hold if held else self._config.service.press)
        if not answer["ok"]:
            log.warning("button: %s", answer["error"])

    @property
    def _is_recording(self) -> bool:
        return any(recorder.wanted for recorder in self._outputs.recorders)

    @staticmethod
    def _switched(value: bool | str, now: bool) -> bool:
        return not now if value == "toggle" else bool(value)

    def _obey(self, command: Command) -> None:
        analysis, state, value = self._pipeline.analysis, self._store.state, command.value
        match command.name:
            case "reload":
                self._reload()
            case "program":
                analysis.steer(replace(analysis.steering, program=self._program(value)))
            case "look":
                analysis.steer(replace(analysis.steering, look_deg=value))
            case "suppression":
                analysis.steer(replace(analysis.steering, suppression_db=value))
            case "volume":
                steps = {"up": state.volume_db + VOLUME_STEP_DB, "down": state.volume_db - VOLUME_STEP_DB}
                self._store.update(volume_db=max(MIN_VOLUME_DB, min(MAX_VOLUME_DB, steps.get(value, value))))
                self._pipeline.turn_knobs()
            case "mute":
                self._store.update(muted=self._switched(value, state.muted))
                self._pipeline.turn_knobs()
            case "record":
                if not self._outputs.recorders:
                    raise InputError("there is nothing to record into: add `{type: file}` to the config's outputs")
                self._record = self._switched(value, self._is_recording)
                self._store.update(recording_stopped=not self._record)
                self._outputs.record(self._record)
        self._describe_settings(self._outputs.running)

    def _program(self, name: str) -> str:
        names = self._config.program_names()
        if name.lower() == "next":
            return names[(names.index(self._pipeline.analysis.steering.program) + 1) % len(names)]
        return _program_named(self._config, name)

    def _describe_settings(self, outputs: dict[Any, RingOutput]) -> None:
        state, steering = self._store.state, msgspec.structs.asdict(self._pipeline.analysis.steering)
        settings = {**steering, "volume_db": state.volume_db, "muted": state.muted, "config": self._config}
        for output in outputs.values():
            output.describe(settings)

    def _commit_outputs(self, prepared: dict[Any, RingOutput]) -> None:
        self._describe_settings(prepared)
        self._outputs.commit(prepared, self._record)

    def _reload(self) -> None:
        """All or nothing. What a command has set stays, unless the config has changed that very setting."""
        try:
            old, new = self._config, self._load()
            _check_buttons(new)
            if replace(new.service, press=old.service.press, hold=old.service.hold) != old.service:
                raise InputError("service: its paths change only with a restart")
            prepared = self._outputs.prepare(new.outputs)
            before, after, now = _steering(old), _steering(new), self._pipeline.analysis.steering
            kept = {
                key: getattr(now, key) for key in Steer.__struct_fields__ if getattr(before, key) == getattr(after, key)
            }
            if now.program not in new.program_names():
                kept.pop("program", None)
            if stream_settings(new) == stream_settings(old):
                self._pipeline.retune(new, replace(after, **kept))
            else:
                self._reopen(new, replace(after, **kept))
        except Exception as error:  # Whatever a config does, it must not end the sound.
            self._reload_error = str(error)
            kind = type(error) if isinstance(error, EdgebssError) else EdgebssError
            raise kind(f"the old config stays in force: {error}") from None
        self._config, self._reload_error = new, None
        self._reloads += 1
        self._commit_outputs(prepared)
        log.info("reloaded")

    def _reopen(self, new: Config, steering: Steer) -> None:
        """Only opening a device tells whether it works. If it does not, and the old one did, that is opened again."""
        pipeline, old_steering = self._pipeline, self._pipeline.analysis.steering
        if isinstance(self._config.capture, StdinCapture) or isinstance(new.capture, StdinCapture):
            raise InputError("with capture from stdin, the capture, earphones and timing change only with a restart")
        if isinstance(new.capture, FileCapture):
            from edgebss.audio.files import SoundReader

            SoundReader(Path(new.capture.path), new.array.channels).close()
        pipeline.check(new, steering)
        worked = not pipeline.missing
        pipeline.reopen(new, steering)
        try:
            while pipeline.settling and not self._stopping:
                self._tick()
                time.sleep(STARTING_TICK_S)
            if worked and pipeline.missing:
                raise InputError(pipeline.missing)
        except EdgebssError:
            pipeline.reopen(self._config, old_steering)
            raise

    def _close_outputs(self) -> None:
        """The end of a file waits for a slow reader. A signal does not."""
        while not self._outputs.close(CLOSE_S) and self._pipeline.state == "finished" and not self._stopping:
            pass

    def _report_losses(self) -> None:
        for output in self._outputs.running.values():
            if output.lost_sound:
                raise EdgebssError(output.lost_sound)
