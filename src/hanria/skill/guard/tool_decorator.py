"""The decorator behind `Guard.protect_tool`."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any

from .call import NotPermittedError, Ruling


def wrap_tool_function(
    function: Callable[..., Any],
    check_arguments: Callable[[dict[str, Any]], Ruling],
    excluded_names: Collection[str],
) -> Callable[..., Any]:
    """Return a wrapper that calls `function` only if `check_arguments` permits its arguments."""
    signature = inspect.signature(function)
    excluded = {excluded_names} if isinstance(excluded_names, str) else set(excluded_names)
    if unknown_names := sorted(excluded - signature.parameters.keys()):
        raise TypeError(f"`exclude` names no parameter of the function: {unknown_names}")
    excluded |= {"self", "cls"} & set(list(signature.parameters)[:1])

    def require_permit(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        bound_args = signature.bind(*args, **kwargs)
        bound_args.apply_defaults()  # The mandate must see the values that the function will use.
        arguments: dict[str, Any] = {}
        for name, value in bound_args.arguments.items():
            if name in excluded:
                continue
            is_var_keyword = signature.parameters[name].kind is inspect.Parameter.VAR_KEYWORD
            if is_var_keyword and (duplicates := sorted(arguments.keys() & value.keys())):
                raise TypeError(f"Keyword arguments repeat a parameter's name: {duplicates}")
            arguments |= value if is_var_keyword else {name: value}
        if not (guard_result := check_arguments(arguments)):
            raise NotPermittedError(guard_result)

    @wraps(function)
    def call_tool(*args: Any, **kwargs: Any) -> Any:
        require_permit(args, kwargs)
        return function(*args, **kwargs)

    @wraps(function)
    async def call_async_tool(*args: Any, **kwargs: Any) -> Any:
        import asyncio

        # `require_permit` blocks on a lock and on disk I/O.
        await asyncio.to_thread(require_permit, args, kwargs)
        return await function(*args, **kwargs)

    return call_async_tool if inspect.iscoroutinefunction(function) else call_tool
