"""Recurrent layers, one step after another."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import linear

from isobit.torch._mode.table import Argument, Kernel, Unsupported, exact, whole

State = Sequence[Tensor]  # the hidden values, and for an LSTM also the cell's
Step = Callable[[Tensor, Tensor, State], State]  # from the gates of the input and of the hidden


def _lstm(of_input: Tensor, of_hidden: Tensor, state: State) -> State:
    enter, keep, candidate, leave = (of_input + of_hidden).chunk(4, -1)
    cell = keep.sigmoid() * state[1] + enter.sigmoid() * candidate.tanh()
    return leave.sigmoid() * cell.tanh(), cell


def _gru(of_input: Tensor, of_hidden: Tensor, state: State) -> State:
    x, h = of_input.chunk(3, -1), of_hidden.chunk(3, -1)
    candidate = (x[2] + (x[0] + h[0]).sigmoid() * h[2]).tanh()
    return [candidate + (x[1] + h[1]).sigmoid() * (state[0] - candidate)]


def _cell(step: Step) -> Kernel:
    def cell(
        x: Tensor,
        state: Argument,
        w_input: Tensor,
        w_hidden: Tensor,
        b_input: Tensor | None = None,
        b_hidden: Tensor | None = None,
    ) -> Argument:
        state = state if step is _lstm else [state]
        if len(x) != len(state[0]):
            raise ValueError(f"the input has {len(x)} rows, but the state has {len(state[0])}")
        state = step(linear(x, w_input, b_input), linear(state[0], w_hidden, b_hidden), state)
        return state if step is _lstm else state[0]

    return cell


def _scan(
    step: Step, x: Tensor, state: State, weights: Sequence[Tensor], has_biases: bool
) -> tuple[Tensor, State]:
    """The weights are those of the input and the hidden, their biases, and a projection."""
    b_input, b_hidden = weights[2:4] if has_biases else (None, None)
    outputs = []
    for of_input in linear(x, weights[0], b_input).unbind():
        state = step(of_input, linear(state[0], weights[1], b_hidden), state)
        if len(weights) % 2:
            state = linear(state[0], weights[-1]), state[1]
        outputs.append(state[0])
    return torch.stack(outputs), state


def _layers(step: Step) -> Kernel:
    def layers(
        x: Tensor,
        initial: Argument,
        weights: Sequence[Tensor],
        has_biases: bool,
        count: int,
        dropout: float,
        train: bool,
        bidirectional: bool,
        batch_first: bool,
    ) -> tuple[Tensor, ...]:
        states = zip(
            *[each.unbind() for each in (initial if step is _lstm else [initial])], strict=True
        )
        size = len(weights) // count // (1 + bidirectional)
        groups = (weights[first : first + size] for first in range(0, len(weights), size))
        x, finals = x.transpose(0, 1) if batch_first else x, []
        for layer in range(count):
            x = torch.dropout(x, dropout, train) if layer else x
            y, final = _scan(step, x, next(states), next(groups), has_biases)
            finals.append(final)
            if bidirectional:
                backward, final = _scan(step, x.flip(0), next(states), next(groups), has_biases)
                finals.append(final)
                y = torch.cat([y, backward.flip(0)], -1)
            x = y
        return x.transpose(0, 1) if batch_first else x, *map(torch.stack, zip(*finals, strict=True))

    return layers


def _packed(*arguments: Argument) -> None:
    raise Unsupported("it takes no packed sequence")


_STEPS: dict[str, Step] = {
    "lstm": _lstm,
    "gru": _gru,
    "rnn_tanh": lambda of_input, of_hidden, state: [(of_input + of_hidden).tanh()],
    "rnn_relu": lambda of_input, of_hidden, state: [(of_input + of_hidden).relu()],
}
for _name, _step in _STEPS.items():
    whole(f"{_name}_cell")(_cell(_step))
    whole(f"{_name}.input")(_layers(_step))
    whole(f"{_name}.data")(_packed)

exact("_cudnn_rnn_flatten_weight")
