"""The YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from gr_fssei.core.errors import FsseiError
from gr_fssei.core.limits import MAX_YAML_BYTES, MAX_YAML_VALUES


def read_yaml(path: Path, error_type: type[FsseiError]) -> Any:
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise ValueError(f"it is over {MAX_YAML_BYTES >> 10} KiB")
        with path.open("rb") as file:
            loader = yaml.SafeLoader(file)
            root = loader.get_single_node()
        if root is None:
            return None
        _check(root)
        return loader.construct_document(root)
    except yaml.reader.ReaderError as error:
        raise error_type(f"{path} is not text in UTF-8. Save it as that.") from error
    except Exception as error:  # a value that does not fit its tag can raise nearly anything
        raise error_type(f"{path} cannot be read: {' '.join(str(error).split())}.") from error


def _check(root: yaml.Node) -> None:
    """PyYAML lets a repeated key win silently, and lets aliases multiply without end."""
    waiting, values = [root], 1
    while waiting:
        node, children = waiting.pop(), []
        if isinstance(node, yaml.SequenceNode):
            children = node.value
        elif isinstance(node, yaml.MappingNode):
            children = [child for pair in node.value for child in pair]
            keys = set()
            for key in children[::2]:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in keys:
                        raise ValueError(f"line {key.start_mark.line + 1} gives {key.value} again")
                    keys.add(key.value)
        waiting += children
        if (values := values + len(children)) > MAX_YAML_VALUES:
            raise ValueError(f"it expands to over {MAX_YAML_VALUES:,} values")
