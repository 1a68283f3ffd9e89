"""What the remedies that give a file other inputs or outputs share."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from conformance import Subject, Tensor, trees

from ._frameworks import keras

Named = dict[str, Any]


class Ports:
    """A subject's model as a function from inputs by name to outputs by name."""

    def __init__(self, subject: Subject) -> None:
        from conformance.worker.remedied import names_of_outputs

        self._subject, self._outputs = subject, names_of_outputs(subject)

    def named(self, inputs: Any) -> Named:
        return dict(zip(self._subject.names, trees.flatten(inputs), strict=True))

    def call(self, inputs: Named) -> Named:
        subject = self._subject
        packed = trees.pack(subject.inputs, [inputs[name] for name in subject.names])
        outputs = trees.flatten(subject.model(packed, training=False))
        return dict(zip(self._outputs, outputs, strict=True))

    def packed(self, outputs: Any) -> Any:
        if not isinstance(outputs, Mapping):
            return outputs  # The file has too few or too many, which the judge reports.
        return self._subject.pack([outputs[name] for name in self._outputs])

    def tensors(self, inputs: Named) -> Named:
        from conformance.worker.build import feed

        return trees.map_leaves(lambda x: keras.ops.convert_to_tensor(x, _dtype(x)), feed(inputs))

    def wrapped(
        self, call: Callable[[Named], Named], extra: Mapping[str, tuple[Tensor, np.ndarray]]
    ) -> Subject:
        """The subject for `call`. `extra` adds or replaces inputs, each with an example."""
        subject = self._subject

        class Wrapper(keras.Model):
            def __init__(self) -> None:
                super().__init__(name=subject.model.name)
                self.inner, self.built, self._convert_input_args = subject.model, True, False

            def call(self, inputs: Named) -> Named:
                return dict(sorted(call(inputs).items()))  # torch keeps the order of a dict.

        declared, example = self.named(subject.inputs), self.named(subject.example)
        for name, (tensor, values) in extra.items():
            declared[name], example[name] = tensor, values
        names, model = sorted(declared), Wrapper()
        outputs = model(self.tensors(example))
        return replace(
            subject,
            model=model,
            inputs={name: declared[name] for name in names},
            example={name: example[name] for name in names},
            names=names,
            outputs=dict.fromkeys(outputs, 0),
            functional=False,
            trains_by_default=False,
        )


def _dtype(values: Any) -> str | None:
    return values.dtype.name if isinstance(values, np.ndarray) else None
