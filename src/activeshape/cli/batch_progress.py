"""Running the batch of `locate`, with its progress and its summary."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

from .console import announcing_compilation, counted, progress_bar, say

if TYPE_CHECKING:
    from ..batch.running import Batch

REMARKS = {
    "unscaled": "no scale for {objects}, in {names}",
    "overruled": "--scale is not used for {objects}, in {names}: each image states a pixel size of its own",
}


def run_and_report(batch: Batch) -> Counter[str]:
    # Rows on a terminal are their own progress, and a bar would be drawn through them.
    wanted = sys.stderr.isatty() and (batch.target is not None or not sys.stdout.isatty())
    try:
        with announcing_compilation(), progress_bar(wanted) as show:
            tally = batch.run(lambda tally, share: show(_found(tally), share) if wanted else None)
    except KeyboardInterrupt:
        if batch.target and batch.target.partial.exists():
            say("Interrupted. To finish, run the same command with --resume.")
        raise
    for remark, text in REMARKS.items():
        if names := batch.examples[remark]:
            more = " and others" if len(names) < tally[f"{remark} inputs"] else ""
            say("warning: " + text.format(objects=counted(tally[remark], "object"), names=", ".join(names) + more))
    if tally["inputs"] > 1 or tally["frames"] or (batch.target and not tally["failed"]):
        say(_summary(tally) + (f" Wrote {batch.target.path}." if batch.target else ""))
    if batch.checklist:
        say(f"{batch.checklist} lists what to check by eye, worst first.")
    return tally


def _found(tally: Counter[str]) -> str:
    if tally["followed"]:
        return f"Following objects: {counted(tally['followed'], 'frame')}"
    seen = " and ".join(counted(tally[f"{kind}s"], kind) for kind in ("image", "frame") if tally[f"{kind}s"])
    return f"{counted(tally['objects'], 'object')} in {seen or '0 images'}"


def _summary(tally: Counter[str]) -> str:
    text = f"Found {_found(tally)}."
    text += f" Nothing was found in {tally['empty']:,}." if tally["empty"] and tally["objects"] else ""
    text += f" Not ok: {counted(tally['doubtful'], 'other fit')}; see the column reason." if tally["doubtful"] else ""
    if unsure := tally["unsure"]:
        text += f" {unsure:,} of the objects may be one part off, with a score under 0.5; --check lists them."
    if unread := tally["failed"] - tally["blocked"]:
        text += f" {counted(unread, 'file')} could not be read in full."
    if tally["blocked"]:
        text += f" Pictures of {counted(tally['blocked'], 'input')} were not written, as other files have their names."
    return text
