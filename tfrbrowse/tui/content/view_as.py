"""Lets the user say what a key holds and what it is for, and save the description of the keys."""

import os
from functools import partial

from tfrbrowse.content.meaning import shape_text
from tfrbrowse.description.key import ROLES
from tfrbrowse.description.language import FORMS, with_meaning
from tfrbrowse.description.sidecars import saved
from tfrbrowse.display.meaning_text import meaning_text
from tfrbrowse.display.safe import safe
from tfrbrowse.display.spans import Span
from tfrbrowse.errors import TfrbrowseError, UsageError
from tfrbrowse.operations.schema import Schema
from tfrbrowse.records.record import FeatureKey
from tfrbrowse.storage.staging import OutputExists
from tfrbrowse.tui.app import Browser
from tfrbrowse.tui.chooser import Chooser
from tfrbrowse.tui.model.state import State
from tfrbrowse.tui.writing.draft import input_stem

_DETECTED, _SHAPES, _SAVE = "detected", "shapes", "save"
_FEWEST_PIXELS = 25
_CHOICES: dict[str, str] = {
    _SHAPES: "pick from the shapes that fit, by their thumbnails",
    **FORMS,
    _DETECTED: "whatever it looks like",
    _SAVE: "write the description of all the keys to a file",
    **{str(role): "a role" for role in ROLES if role not in (*FORMS, "box")},
}


class ViewAs(Chooser[str]):
    DEFAULT_CSS = "ViewAs > #frame { max-height: 20; }"

    def spans(self, item: str) -> list[Span]:
        return [(f"{safe(item):17} ", "key"), (_CHOICES.get(item, "as typed"), "dim")]

    def narrow(self) -> None:
        """What is typed may itself be a meaning, such as array[65,65]."""
        super().narrow()
        typed = self.field.value.strip()
        has_argument = any(mark in typed[:-1] for mark in ":[(")
        if typed and (has_argument or not self.choices.items):
            self.choices.items = [typed]


def ask(browser: Browser) -> None:
    key = browser.required_key
    known = browser.state.description[key]
    facts = [meaning_text(known.meaning), known.role, known.group and f"group {known.group}"]
    now = ", ".join(dict.fromkeys(filter(None, facts)))
    title = f"View {key.name} as (now {now})" if now else f"View {key.name} as"
    value = _bare_bytes(browser.state, key)

    def chosen(form: str | None) -> None:
        if form == _SHAPES and value:
            from tfrbrowse.tui.content.shape_picker import ShapePicker

            browser.push_screen(ShapePicker(key.name, value), chosen)
        elif form:
            browser.later(_take, browser, key, form)

    forms = [form for form in _CHOICES if value or form != _SHAPES]
    browser.push_screen(ViewAs(title, forms), chosen)


def _bare_bytes(state: State, key: FeatureKey) -> bytes:
    """The key's first value in this record, if that may be pixels."""
    steps = (state.record and state.record.features(key)) or []
    if not (steps and steps[0].dtype == "bytes" and steps[0].values):
        return b""
    value, meaning = steps[0].values[0], state.description.meaning(key)
    is_bare = meaning is None or meaning.guess or meaning.kind in ("raw", "plain")
    is_bare = is_bare and not (meaning and meaning.packing)
    return value if is_bare and len(value) >= _FEWEST_PIXELS else b""


def _take(browser: Browser, key: FeatureKey, form: str) -> None:
    if form == _SAVE:
        ask_to_save(browser)
    elif form in FORMS and not form.islower():
        _ask_for_more(browser, key, _filled_in(browser.state, key, form))
    else:
        try:
            _apply(browser, key, None if form == _DETECTED else form)
        except UsageError:
            # The mistake can be mended, and need not be typed again.
            _ask_for_more(browser, key, form)
            raise


def _filled_in(state: State, key: FeatureKey, form: str) -> str:
    """A form such as raw:DTYPE[SHAPE], with what is known in place of its capitals."""
    known = state.description.meaning(key)
    shape = shape_text((known and (known.shape_from or known.shape)) or (-1,)).replace("?", "-1")
    dtype = (known and known.kind == "raw" and known.dtype) or "uint8"
    start = form.replace("DTYPE", dtype).replace("[SHAPE]", shape)
    return start.removesuffix("FILE").removesuffix("NAME").removesuffix("LAYOUT")


def _ask_for_more(browser: Browser, key: FeatureKey, start: str) -> None:
    label = f"view {safe(key.name, 30)} as"
    browser.main.prompt.ask(label, partial(_apply, browser, key), safe(start))


def _apply(browser: Browser, key: FeatureKey, meaning: str | None) -> None:
    browser.change_view(view_as=with_meaning(browser.state.view.view_as, key.name, meaning))
    if meaning:
        browser.say(f"On the command line: --as '{key.name}={meaning}'", "Z saves it to a file.")


def ask_to_save(browser: Browser) -> None:
    """A folder that was opened is one dataset, so it gets the file that is found unasked."""
    state = browser.state
    opened = state.dataset.paths[0]
    path = f"{input_stem(state.dataset)}.yaml"
    if os.path.isdir(opened):
        path = os.path.join(opened, saved.NAME)
    if state.view.schema and state.view.schema.endswith((".yaml", ".yml")):
        path = state.view.schema
    browser.main.prompt.ask("save the description as", partial(_save, browser), safe(path))


def _save(browser: Browser, path: str, force: bool = False) -> None:
    job = browser.state.job()
    request = Schema.of(job, save=path.strip(), force=force)

    def failed(error: TfrbrowseError) -> None:
        if isinstance(error, OutputExists) and not force:
            browser.ask_to_replace(error.obstacle, partial(_save, browser, path, force=True))
        else:
            browser.say(str(error), "Nothing was saved.", severity="error")

    browser.tasks.start_job(
        "Describing",
        job,
        request.apply,
        lambda report: browser.say(*report.remarks()),
        failed=failed,
    )
