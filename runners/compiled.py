"""`model.compile(jit_compile=True)`: XLA on TensorFlow and JAX, and `torch.compile` on torch."""

from typing import Any

from conformance import Cost, Loaded, Path, Scene, Script, Subject

from ._source import inline


def compile_model(model: Any, on_torch: bool, compiler: str | None) -> None:
    if on_torch:
        import torch

        # Without a reset, torch quietly stops compiling Keras's functions after a few models.
        torch.compiler.reset()
        torch.compiler.set_stance("default", force_backend=compiler)
    model.compile(jit_compile=True)


def _settings(scene: Scene) -> dict[str, Any]:
    compiler = "aot_eager" if scene.options.get("codegen") == "off" else None
    return {"on_torch": scene.backend == "torch", "compiler": compiler}


def load(subject: Subject) -> Loaded:
    model = subject.model
    compile_model(model, **_settings(subject))
    # Keras turns the compiler off, with a warning, for layers that say they cannot use it.
    return Loaded(model.predict_on_batch, via="compiled" if model.jit_compile else "not compiled")


def script(scene: Scene) -> Script:
    # A cell calls the traced sizes first, and a compiler treats later sizes differently.
    lines = [*inline(compile_model, **_settings(scene)), "model.predict_on_batch(example)"]
    return Script(lines, "model.predict_on_batch(x)", ["torch"])


PATH = Path(
    "compiled",
    {"jax": Cost.SLOW_SIDE_EXPORT, "tensorflow": Cost.SLOW_SIDE_EXPORT, "torch": Cost.COMPILER},
    load,
    script,
    options={"codegen": ["on", "off"]},
    # Inductor's C++ compiler is most of the cost, so most layers get only torch's graph capture.
    variations={"torch": ["codegen=off"]},
    is_keras=True,
    compiles=True,
)
