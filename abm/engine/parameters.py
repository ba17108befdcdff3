"""Parameters: each one's default, range, unit, meaning and symbol, stated once."""

import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeVar, get_args, get_origin

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import ErrorDetails

from abm.errors import InputError, unknown

T = TypeVar("T")

_LIMITS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def _whole(value: object) -> object:
    """Let a count be typed as 1e6, which pydantic alone refuses."""
    try:
        return float(value) if isinstance(value, str) else value
    except ValueError:
        return value


Count = Annotated[int, BeforeValidator(_whole)]


class derived(cached_property[T]):
    """Marks a method of a world: a number or table worked out once a run, read as `world.NAME`.

    Examples
    --------
    >>> from matechoice import SearchWorld, derived
    >>> class Wary(SearchWorld):
    ...     @derived
    ...     def look_sd(self):
    ...         return (self.quality_sd**2 + self.noise_sd**2) ** 0.5
    """


class shared(derived[T]):
    """Marks a method of a world: the first value of a number or table that rules may change.

    Each replicate has its own, which all its animals read and write as `world.NAME`, and which
    starts afresh each season. Only coupled animals can change it.

    Examples
    --------
    >>> from matechoice import SearchWorld, shared
    >>> class Crowded(SearchWorld):
    ...     @shared
    ...     def courtships(self):
    ...         return 0
    """


@dataclass(frozen=True)
class About:
    """What a parameter means, for tables, controls and optimisers."""

    meaning: str = ""
    unit: str = ""
    symbol: str = ""
    strategy: bool = False
    usual: tuple[float, float] | None = None
    default_text: str = ""
    needs: str = ""


def parameter(
    default: Any,
    meaning: str = "",
    *,
    unit: str = "",
    symbol: str = "",
    strategy: bool = False,
    usual: tuple[float, float] | None = None,
    default_text: str = "",
    needs: str = "",
    gt: float | None = None,
    ge: float | None = None,
    lt: float | None = None,
    le: float | None = None,
) -> Any:
    """Declare a parameter.

    Parameters
    ----------
    default : value or function
        A function is given the parameters declared before this one, as a dictionary.
    meaning, unit, symbol : str
        Shown in tables, in help and on the server's controls.
    strategy : bool
        Whether it belongs to the animal's rule, and not to the world. A strategy is tuned and
        evolves.
    usual : (float, float), optional
        The range that sliders show. A rule's own parameter that has one is tuned and evolves.
    default_text : str
        Describes a default that is a function.
    needs : str
        Another parameter, without which this one has no effect. While that is 0, a change to this
        one is refused, and sweeps leave it out.
    gt, ge, lt, le : float, optional
        The limits of what is allowed: above, at least, below and at most.

    Examples
    --------
    >>> from matechoice import SearchWorld, parameter
    >>> class Leaky(SearchWorld):
    ...     leak: float = parameter(0.1, "evidence lost at each look", ge=0, le=1, usual=(0, 0.5))
    """
    start: dict[str, Any] = {"default_factory" if callable(default) else "default": default}
    field = Field(**start, description=meaning, gt=gt, ge=ge, lt=lt, le=le)
    field.metadata.append(About(meaning, unit, symbol, strategy, usual, default_text, needs))
    return field


def about(field: FieldInfo) -> About:
    """The description of a parameter; empty for one declared with a bare default."""
    return next((item for item in field.metadata if isinstance(item, About)), About())


def limits(field: FieldInfo) -> dict[str, float]:
    """The limits of a parameter, keyed gt, ge, lt and le."""
    return {
        key: getattr(item, key) for key in _LIMITS for item in field.metadata if hasattr(item, key)
    }


def options(field: FieldInfo) -> tuple[str, ...]:
    """The words that a parameter may take; none if it is a number."""
    return get_args(field.annotation) if get_origin(field.annotation) is Literal else ()


def allowed(field: FieldInfo) -> str:
    """What a parameter may be, in words."""
    if field.annotation is bool:
        return "true or false"
    bounds = (f"{_LIMITS[key]} {_plain(limit)}" for key, limit in limits(field).items())
    return ", ".join(options(field)) or " and ".join(bounds)


class Parameters(BaseModel):
    """The settings of one model. Rules read them, and what is `derived` from them, as `world`."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        protected_namespaces=(),
        ignored_types=(derived,),
    )

    def __init__(self, /, **values: Any) -> None:
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
        try:
            super().__init__(**plain)
        except ValidationError as error:
            raise _explain(type(self), error.errors()[0], plain) from None

    def replace(self, **changes: Any) -> Self:
        """These parameters with some changed. Defaults that depend on others follow them."""
        given = {name: getattr(self, name) for name in self.model_fields_set}
        return type(self)(**given | changes)


@functools.lru_cache(maxsize=256)
def needs(kind: type[Parameters]) -> dict[str, str]:
    """Each parameter that has an effect only while another is not 0, and that other."""
    return {name: about(f).needs for name, f in kind.model_fields.items() if about(f).needs}


def idle(kind: type[Parameters], values: Mapping[str, Any]) -> list[str]:
    """Those of these values that have no effect beside the others. They may still be text."""

    def is_zero(name: str) -> bool:
        value = _whole(values.get(name, kind.model_fields[name].default))
        return str(value).lower() in ("0", "0.0", "false")

    return [name for name, other in needs(kind).items() if name in values and is_zero(other)]


def refuse_idle(world: Parameters, values: Mapping[str, Any]) -> None:
    """Refuse a given value that has no effect. A stored run gives every default."""
    kind = type(world)
    for name in idle(kind, values):
        default = kind.model_fields[name].get_default(
            call_default_factory=True, validated_data=vars(world)
        )
        if getattr(world, name) != default:
            other = needs(kind)[name]
            raise InputError(
                f"{name} has no effect while {other} is 0; set {other}, or leave it out"
            )


class _Described(str):
    """A default that is shown in words."""

    def __repr__(self) -> str:
        return f"<{self}>"


def as_signature(kind: type[Parameters]) -> list[inspect.Parameter]:
    """A world's parameters as the keywords of a call."""
    listed = []
    for name, field in kind.model_fields.items():
        words = about(field).default_text or "computed"
        default = _Described(words) if field.default_factory else field.default
        given = inspect.Parameter.empty if field.is_required() else default
        listed.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=given))
    return listed


def as_docstring(kind: type[Parameters]) -> str:
    """A world's parameters as the entries of a docstring."""
    entries = []
    for name, field in kind.model_fields.items():
        meaning, unit = about(field).meaning, about(field).unit
        said = f"{meaning[:1].upper()}{meaning[1:]}" + (f" ({unit})" if unit else "")
        taken = allowed(field) or getattr(field.annotation, "__name__", "numbers")
        entries.append(f"{name} : {taken}" + (f"\n    {said}." if said else ""))
    return "\n".join(entries)


def _plain(number: float) -> str:
    return f"{number:,}" if isinstance(number, int) else f"{number:g}"


def _explain(
    parameters: type[Parameters], error: ErrorDetails, values: Mapping[str, Any]
) -> InputError:
    """Turn pydantic's complaint into one line that names the value and what is allowed."""
    kind, context = error["type"], error.get("ctx", {})
    if kind == "value_error":
        return InputError(str(context["error"]))
    name, fields = str(error["loc"][0]), parameters.model_fields
    if kind == "extra_forbidden" and name == "seed":
        return InputError(f"seed is not a parameter; give it as rng={error['input']}")
    if kind == "extra_forbidden":
        return unknown("parameter", name, fields)
    value = values.get(name, error["input"])
    if kind == "literal_error":
        return unknown(name, value, options(fields[name]))
    wanted: dict[str, Callable[[], str]] = {
        "greater": lambda: next(f"{_LIMITS[k]} {_plain(v)}" for k, v in context.items()),
        "less": lambda: wanted["greater"](),
        "int": lambda: f"a whole number, {allowed(fields[name])}".rstrip(", "),
        "float": lambda: "a number",
        "finite": lambda: "a finite number",
        "bool": lambda: "true or false",
    }
    family = "finite" if str(value).lower() == "nan" else kind.partition("_")[0]
    shown = str(value) if str(value).strip() else "nothing"
    if family in wanted:
        return InputError(f"{name} must be {wanted[family]()}, got {shown}")
    return InputError(f"{name}: {error['msg'].lower()}, got {shown}")
