"""Answers the labellers' questions in a process of their own, so that no picture waits for a search."""

import json
from concurrent.futures import Future
from contextlib import suppress
from functools import lru_cache

from xrapp.errors import XrappError
from xrapp.fit.labelling.search import CloudSearch, Question
from xrapp.fit.marker_sets import MARKER_SETS, builtin_model
from xrapp.fit.model_file import model_from_data, model_to_data
from xrapp.stage.state import MAX_SUBJECTS, StageState
from xrapp.stage.subject import Subject
from xrapp.stage.worker import Worker
from xrapp.tracking.frame import Command


class BackgroundSearches:
    """Runs each subject's `CloudSearch`, and returns the poses as commands.

    It shares no process with calibration, which takes seconds where an answer must take a few frames.
    """

    def __init__(self) -> None:
        self._worker = Worker(is_live=True)
        self._models: dict[str, tuple[Subject, str]] = {}
        """Each subject with its model as JSON, which is quick to send."""
        self._jobs: dict[str, tuple[int, Future[list[float] | None]]] = {}

    def start(self) -> None:
        """Let the process load its kernels while the app starts. Otherwise the first subject does."""
        self._worker.submit(_answer, json.dumps(model_to_data(builtin_model(next(iter(MARKER_SETS))))), None)

    def watch(self, stage: StageState) -> None:
        """Pass on what was asked in this tick. A subject has one job at a time, so none pile up."""
        for name, person in stage.people.items():
            subject, labeller = person.subject, person.subject.labeller
            if name not in self._models or self._models[name][0] is not subject:
                self._models[name] = subject, json.dumps(subject.definition["model"])
                self._jobs.pop(name, None)
                self._worker.submit(_answer, self._models[name][1], None)
            if labeller.question is not None and name not in self._jobs:
                job = self._worker.submit(_answer, self._models[name][1], labeller.question)
                self._jobs[name], labeller.question = (labeller.asked, job), None

    def take_commands(self) -> list[Command]:
        commands = []
        for name in [name for name, (_, job) in self._jobs.items() if job.done()]:
            number, job = self._jobs.pop(name)
            with suppress(XrappError):  # The process starts again, and the labeller asks again.
                commands.append(Command.of("stage_answer", subject=name, question=number, pose=job.result()))
        return commands

    def close(self) -> None:
        self._worker.close()


def _answer(model: str, question: Question | None) -> list[float] | None:
    """With no question, only get ready for the model."""
    search = _search_for(model)
    pose = None if question is None else search.answer(question)
    return None if pose is None else pose.tolist()


@lru_cache(MAX_SUBJECTS)
def _search_for(model: str) -> CloudSearch:
    search = CloudSearch(model_from_data(json.loads(model)))
    search.warm_up()
    return search
