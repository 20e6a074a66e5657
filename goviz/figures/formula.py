"""A loss's card: its sliders, and its formula as MathML with places for the values that the stage fills in."""

from collections.abc import Collection
from dataclasses import replace
from html import unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

from goviz.config import Config
from goviz.config.cards import Card
from goviz.config.hyperparameters import Hyperparameter
from goviz.protocol.calls import LossCard
from goviz.protocol.scenes import MathElement, Slider

# A stored run brings its own card, so nothing that could link, load or restyle is let through.
ATTRIBUTES = {"accent", "columnalign", "displaystyle", "form", "mathvariant", "movablelimits", "stretchy", "width"}


def loss_card(config: Config) -> LossCard:
    card = config.card
    sliders = [] if config.is_outside else [slider_of(name, each) for name, each in config.tunable.items()]
    switches = {name: each for name, each in card.hyperparameters.items() if each.formula}
    switched = {name: formula_of(replace(card, formula=each.formula)) for name, each in switches.items()}
    return LossCard(card.title, f"{card.explanation} {card.citation}".strip(), formula_of(card), switched, sliders)


def slider_of(name: str, described: Hyperparameter) -> Slider:
    return Slider(name, described.label, described.help, described.stops, described.whole, described.auto)


def formula_of(card: Card) -> MathElement | None:
    if not card.formula:
        return None
    latex = card.formula
    for name in card.hyperparameters:
        latex = latex.replace(f"<{name}>", rf"{{\text{{<{name}>}}}}")
    return math_of(rf"\begin{{align*}}{latex}\end{{align*}}", card.formula, card.hyperparameters)


def math_of(latex: str, otherwise: str, settings: Collection[str] = ()) -> MathElement:
    """LaTeX that cannot be read gives the text `otherwise`."""
    try:
        return _math(convert_to_element(latex), settings)
    except Exception:  # the converter's errors have no common base
        return MathElement("math", {}, "", "", [MathElement("mtext", {}, otherwise, "", [])])


def _math(element: Element, settings: Collection[str]) -> MathElement:
    text = unescape(element.text or "").replace("^", "ˆ")  # a text font's caret is as large as a letter
    setting = next((name for name in settings if text == f"<{name}>"), "")
    attributes = {name: value for name, value in element.attrib.items() if name in ATTRIBUTES}
    if text == "‖":  # Firefox would space it as "is parallel to"
        attributes |= {"lspace": "0", "rspace": "0"}
    return MathElement(element.tag, attributes, text, setting, [_math(child, settings) for child in element])
