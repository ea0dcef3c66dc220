"""The models that a user can ask for by name. Listing them loads no compiler."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from samewise.errors import SamewiseError

if TYPE_CHECKING:
    from samewise.model.protocol import Model

# Raise it with any change to the normal forms, the comparisons, the features or the weights. Whatever was
# computed under another version, such as a folder's cache, is then computed again.
MODEL_VERSION = 4
DEFAULT_MODEL = "default"
MODELS = {
    DEFAULT_MODEL: "samewise.model.default:DefaultModel",
    "fellegi-sunter": "samewise.model.fellegi_sunter:FellegiSunter",
}


def model_named(name: str) -> "Model":
    if name not in MODELS:
        raise SamewiseError(f"There is no model named {name!r}; choose from {', '.join(MODELS)}.")
    model: Model = resolve_name(MODELS[name])()
    return model
