"""A lesson's Markdown as HTML and widgets, which `web/lesson.js` brings to life in the app and on a site alike.

Markup in a lesson's file stays text.
"""

import mimetypes
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from typing import Any
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode
from mdit_py_plugins.dollarmath import dollarmath_plugin
from msgspec.structs import replace

from goviz import GovizError
from goviz.config.choices import choose, near_miss
from goviz.figures.formula import math_of
from goviz.figures.thumbnails import data_url
from goviz.lessons import blocks
from goviz.lessons.course import Course, Lesson, name_of
from goviz.lessons.evidence import LESSON_MEASURES, Claim, Verdict, verdicts
from goviz.lessons.quoting import mean_of, quoted
from goviz.protocol.lessons import LessonOptions, Widgets
from goviz.protocol.scenes import MathElement

QUOTATION = re.compile(r"\{\{(.+?)\}\}")
VERDICT = "\0"  # stands for one until all are known. Markdown has no such character.
LARGEST_PICTURE_BYTES = 5_000_000
# By a block's name: its settings, and its field of `Widgets`.
WIDGETS: dict[str, tuple[Any, str]] = {
    "stage": (blocks.Stage, "stage"),
    "sandbox": (blocks.Sandbox, "sandbox"),
    "layers": (blocks.Layers, "layers"),
    "formula": (blocks.Formula, "formula"),
    "chart": (blocks.Chart, "chart"),
    "gradients": (blocks.Gradients, "chart"),
}
BLOCKS = ("answer", "predict", "table", *WIDGETS)
PICTURES = ("stage", "sandbox", "layers")


@dataclass(frozen=True)
class Host:
    address_of: Callable[[str], str]  # a lesson, by its name
    stage_options: dict[str, Any]  # those that depend on the host
    with_answers: bool
    contents: str = ""  # the address of a page that lists the lessons


def render(lesson: Lesson, course: Course, host: Host) -> LessonOptions:
    if not lesson.title:
        raise GovizError(f"{lesson.path} must begin with its title, such as: # What is a feature?")
    try:
        return _Page(lesson, course, host).rendered()
    except GovizError as error:
        raise GovizError(f"In {lesson.path}: {error}") from error


class _Page:
    def __init__(self, lesson: Lesson, course: Course, host: Host) -> None:
        self.lesson, self.course, self.host = lesson, course, host
        self.widgets, self.claims, self.words_share = Widgets(), list[Claim](), 0.0
        # Indenting makes no code block, or an indented answer would be published as one.
        self.markdown = (
            MarkdownIt("js-default")
            .disable("code")
            .use(dollarmath_plugin, allow_digits=False, allow_space=False, allow_labels=False, renderer=_mathml)
        )
        rules = {"text": self._text, "fence": self._fence, "link_open": self._link, "image": self._image}
        for name, rule in rules.items():
            self.markdown.add_render_rule(name, lambda _, tokens, at, *__, rule=rule: rule(tokens[at]))
        self.markdown.add_render_rule("table_open", lambda *_: '<div class="gv-table" tabindex="0"><table>')
        self.markdown.add_render_rule("table_close", lambda *_: "</table></div>")

    def rendered(self) -> LessonOptions:
        """Each part knows how many predictions must come before it, and its place when all are in one column."""
        areas: dict[str, list[str]] = {"picture": [], "words": [], "below": []}
        area, predictions = "words", 0
        for place, node in enumerate(SyntaxTreeNode(self.markdown.parse(self.lesson.body)).children):
            if node.type == "hr" and area == "words":
                area = "below"
                continue
            kind = node.info.strip().lower() if node.type == "fence" else ""
            html = self.markdown.renderer.render(node.to_tokens(), self.markdown.options, {})
            part = f'<div data-after="{predictions}" style="order:{place}"{" hidden" * bool(predictions)}>{html}</div>'
            areas["picture" if kind in PICTURES else area].append(part)
            predictions += kind == "predict"
        if len(self.widgets.stage) + len(self.widgets.sandbox) > 1:
            raise GovizError("A lesson has one stage or one sandbox. Put the second in a lesson of its own.")
        if self.lesson is self.course.front:
            areas["words"].append(self._contents())
        areas["below"].append(self._onwards())

        body = "".join(f'<div class="gv-{name}">{"".join(parts)}</div>' for name, parts in areas.items())
        judged = iter(verdicts(self.claims))
        body = re.sub(VERDICT, lambda _: _verdict(next(judged)), body)
        style = f' style="--words:{self.words_share:.0%}"' if self.words_share else ""
        return LessonOptions(
            f'<article class="gv-widget gv-lesson"{style}>{self._heading()}{body}</article>', self.widgets
        )

    def _heading(self) -> str:
        lessons, links = self.course.lessons, []
        if self.lesson in lessons:
            place = lessons.index(self.lesson)
            links = [f'<a href="{self.host.contents}">Contents</a>'] if self.host.contents else []
            links += [self._step("Back", lessons[:place][-1:]), self._step("Next", lessons[place + 1 :])]
        return f'<header><h1>{_titled(self.lesson)}</h1><nav aria-label="Lesson">{"".join(links)}</nav></header>'

    def _step(self, label: str, lessons: Sequence[Lesson]) -> str:
        """At either end its place is kept, so that the other link does not move into it."""
        if not lessons:
            return f'<span class="gv-unseen">{label}</span>'
        return f'<a href="{self.host.address_of(lessons[0].name)}" data-lesson="{lessons[0].name}">{label}</a>'

    def _onwards(self) -> str:
        """For a phone, on which Next is screens above the lesson's end."""
        following = [after for before, after in pairwise(self.course.lessons) if before is self.lesson]
        links = (f'<a href="{self.host.address_of(each.name)}">On to: {escape(each.title)}</a>' for each in following)
        return "".join(f'<p class="gv-onwards">{link}</p>' for link in links)

    def _contents(self) -> str:
        links = (f'<li><a href="{self.host.address_of(e.name)}">{_titled(e)}</a></li>' for e in self.course.lessons)
        return f'<ol class="gv-contents">{"".join(links)}</ol>'

    def _text(self, token: Token) -> str:
        parts = QUOTATION.split(token.content)
        if unclosed := re.search(r"\{\{.*", "".join(parts[::2])):
            raise GovizError(f"{unclosed[0][:60]!r} lacks its two closing braces, on the same line.")
        for place in range(1, len(parts), 2):
            if isinstance(value := quoted(parts[place]), Claim):
                self.claims.append(value)
            parts[place] = VERDICT if isinstance(value, Claim) else value
        return escape("".join(parts)).replace(" = ", "&nbsp;=&nbsp;")

    def _fence(self, token: Token) -> str:
        """A slip here could publish an answer, or hide a question, so it is refused."""
        kind, line = token.info.strip().lower(), 1 + (token.map or [0])[0]
        try:
            is_closed = token.map and token.map[1] - token.map[0] > 1 + len(token.content.splitlines())
            if not is_closed or re.search(f"^ *{token.markup}", token.content, re.MULTILINE):
                raise GovizError(f"It lacks its closing {token.markup}.")
            if not near_miss(kind, BLOCKS):
                return f'<pre tabindex="0"><code>{escape(token.content)}</code></pre>'
            if token.level and kind in ("predict", *PICTURES):
                raise GovizError("It cannot stand inside a list or a quotation.")
            toml = "\n" * line + token.content  # so that an error has the file's line
            match choose("A block", kind, BLOCKS):
                case "answer":
                    return self._answer(token.content)
                case "predict":
                    return self._predict(blocks.Predict.read(toml))
                case "table":
                    return _table(blocks.Table.read(toml))
                case widget:
                    return self._widget(widget, toml)
        except GovizError as error:
            raise GovizError(f"the {kind or 'code'} block at line {line}: {error}") from error

    def _answer(self, text: str) -> str:
        if not self.host.with_answers:
            return ""
        return f'<details class="gv-answer"><summary>Answer</summary>{self.markdown.render(text)}</details>'

    def _predict(self, block: blocks.Predict) -> str:
        question = self.markdown.renderInline(block.question)
        choices = "".join(f'<button type="button">{self.markdown.renderInline(e)}</button>' for e in block.choices)
        skip = '<button type="button" class="gv-skip">Show the result</button>'
        return f'<fieldset class="gv-predict"><legend><b>Predict.</b> {question}</legend>{choices}{skip}</fieldset>'

    def _widget(self, kind: str, toml: str) -> str:
        settings, field = WIDGETS[kind]
        widget = (block := settings.read(toml)).widget()
        if isinstance(block, blocks.Stage):
            widget = replace(widget, options=replace(widget.options, **self.host.stage_options))
            self.words_share = block.words
        getattr(self.widgets, field).append(widget)
        return f'<div data-widget="{field}" data-number="{len(getattr(self.widgets, field)) - 1}"></div>'

    def _link(self, token: Token) -> str:
        """One to another lesson's file goes to its page, and nowhere if the course has no such lesson."""
        address = urlsplit(str(token.attrs["href"]))
        if address.netloc or not address.path.endswith(".md"):
            return f'<a href="{escape(address.geturl())}">'
        name = name_of(unquote(address.path))
        if name not in (lesson.name for lesson in self.course.lessons):
            return "<a>"
        return f'<a href="{escape(address._replace(path=self.host.address_of(name)).geturl())}">'

    def _image(self, token: Token) -> str:
        """It goes into the page, so that neither host fetches anything."""
        folder, given = self.lesson.path.parent.resolve(), unquote(str(token.attrs["src"]))
        path, kind = (folder / given).resolve(), mimetypes.guess_type(given)[0] or ""
        if not (path.is_relative_to(folder) and path.is_file() and kind.startswith("image/")):
            raise GovizError(f"{given[:200]} is no picture in the lessons' folder. Put a copy of it there.")
        if path.stat().st_size > LARGEST_PICTURE_BYTES:
            raise GovizError(f"{given} is over {LARGEST_PICTURE_BYTES / 1e6:g} MB, which is the limit for a picture.")
        return f'<img src="{data_url(kind, path.read_bytes())}" alt="{escape(token.content)}">'


def _titled(lesson: Lesson) -> str:
    return escape(lesson.title) + (f" <small>{escape(lesson.subtitle)}</small>" if lesson.subtitle else "")


def _table(block: blocks.Table) -> str:
    headings = ["Run", *(LESSON_MEASURES[measure].label for measure in block.measures)]
    rows = ["".join(f"<th>{heading}</th>" for heading in headings)]
    for run, title in zip(block.runs, block.titles, strict=True):
        cells = [escape(title), *(mean_of(measure, run) for measure in block.measures)]
        rows.append("".join(f"<td>{cell}</td>" for cell in cells))
    return f'<div class="gv-table" tabindex="0"><table><tr>{"</tr><tr>".join(rows)}</tr></table></div>'


def _verdict(verdict: Verdict) -> str:
    p = "p&nbsp;&lt;&nbsp;0.001" if verdict.p < 0.001 else f"p&nbsp;=&nbsp;{verdict.p:.2g}"
    return f'<mark data-verdict="{verdict.word}">{verdict.word}</mark> ({p})'


def _mathml(latex: str, _options: dict[str, Any]) -> str:
    def markup(math: MathElement) -> str:
        attributes = "".join(f' {name}="{escape(value)}"' for name, value in math.attributes.items())
        return f"<{math.tag}{attributes}>{escape(math.text)}{''.join(map(markup, math.children))}</{math.tag}>"

    return markup(math_of(latex, latex))
