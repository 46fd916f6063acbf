"""`--save`: which launches are kept, and under what names."""

from __future__ import annotations

import itertools
import os
import re

from glslcoop.diagnostics.messages import Note
from glslcoop.emulator.channel import channel
from glslcoop.emulator.pipelines import Pipeline
from glslcoop.runtime.launch import Launch
from glslcoop.runtime.saved import SUFFIX
from glslcoop.runtime.saved.writing import Snapshot

MOST_SAVED = 10  # for each pipeline, and for each of the two reasons
LONGEST_NAME = 60


def is_matched(pipeline: Pipeline) -> bool:
    return pipeline.saved["match"] < MOST_SAVED and any(each in pipeline.name for each in channel().request.match)


def keep(pipeline: Pipeline, launch: Launch, has_finding: bool) -> list[Note]:
    """Before the launch changes its memory. Gives a note that names the file, if one is written."""
    is_wanted = has_finding and pipeline.saved["finding"] < MOST_SAVED
    if not channel().request.save or not (is_wanted or is_matched(pipeline)):
        return []
    pipeline.saved["finding" if is_wanted else "match"] += 1
    name = re.sub(r"[^A-Za-z0-9_]+", "_", pipeline.name.removesuffix(".comp"))[:LONGEST_NAME]
    paths = (os.path.join(channel().request.save or "", f"{name}-{number}{SUFFIX}") for number in itertools.count(1))
    path = next(each for each in paths if not os.path.lexists(each))
    try:
        Snapshot(launch, pipeline.name).write(path)
    except OSError as error:
        channel().fail(f"cannot save a launch in `{channel().request.save}`: {error.strerror}")
        return []
    channel().send(kind="saved")
    return [Note(f"this launch is saved as `{path}`")]
