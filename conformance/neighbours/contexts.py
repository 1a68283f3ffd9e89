"""Where a script's calls can run, and what can happen to its model afterwards."""

from dataclasses import dataclass

_TRAINING = ("jax", "tensorflow", "torch")


@dataclass(frozen=True)
class Way:
    """`source` calls a function of `worker/helpers.py`. Without `backends`, all have it."""

    source: str
    keeps: bool = True  # Whether the answer must stay what it is without this.
    cost: float = 1  # In plain calls, roughly.
    backends: tuple[str, ...] = ()
    about: str = "(?!)"  # A pattern for the files of Keras's to which it matters most.


SETTINGS = {
    "x64": Way("enable_64_bits()", False, backends=("jax",)),
    "float64": Way('enable_64_bits()\nkeras.config.set_floatx("float64")', False),
    "channels_first": Way('keras.config.set_image_data_format("channels_first")', False),
    **{
        policy: Way(f'keras.config.set_dtype_policy("{policy}")', False)
        for policy in ("mixed_float16", "mixed_bfloat16", "float16", "bfloat16")
    },
}
# `{real}` stands for the tensors, and `{static}`, `{dynamic}` and `{unknown}` for symbolic ones.
CONTEXTS = {
    "symbolic": Way("compute({static})"),
    "dynamic": Way("compute({dynamic})"),
    "unknown": Way("compute({unknown})"),
    "layer": Way("in_layer(compute, {dynamic})", cost=3),
    "predict": Way("model.predict_on_batch({inputs})", cost=10, about="trainer"),
    "graph": Way("in_graph(compute)({real})", cost=10, backends=("jax", "tensorflow")),
    "dynamic_graph": Way("in_graph(compute, {shapes})({real})", cost=10, backends=("tensorflow",)),
    "xla": Way("in_graph(compute, xla=True)({real})", cost=20, backends=("tensorflow",)),
    "inside": Way("in_graph(compute)({real})", False, 10, ("jax", "tensorflow")),
    "compiled": Way("in_graph(compute)({real})", cost=300, backends=("torch",)),
    "gradient": Way("gradients(compute)({real})", False, 2, _TRAINING),
    "graph_gradient": Way(
        "in_graph(gradients(compute), xla=True)({real})", False, 30, ("jax", "tensorflow")
    ),
    "remat": Way("keras.remat(compute)({real})", cost=3, backends=_TRAINING, about="remat"),
}
SYMBOLIC = ("symbolic", "dynamic", "unknown", "layer")
GRADIENTS = ("gradient", "graph_gradient")
_SAVING = "saving|serializ"
# Each takes `{model}`, and gives the model to go on with.
LIVES = {
    "reload": Way('reloaded({model}, "model.keras")', cost=15, about=_SAVING),
    "h5": Way('reloaded({model}, "model.h5")', cost=15, about="legacy|saving"),
    "weights": Way("with_saved_weights({model})", cost=15, about=_SAVING),
    "pickle": Way("pickled({model})", cost=15, about=_SAVING),
    "config": Way("from_config({model})", cost=5, about="models/|serializ"),
    "clone": Way("cloned({model})", cost=5, about="models/"),
    "slice": Way("sliced({model})", cost=5, about="models/|function"),
    "nest": Way("nested({model})", cost=5, about="models/|trainer"),
    "compile": Way("compiled({model})", cost=5, about="trainer|optimizer"),
    "freeze": Way("frozen({model})", cost=3),
    "fit": Way("fitted({model}, {inputs})", False, 40, _TRAINING, "trainer|optimizer"),
    "evaluate": Way("evaluated({model}, {inputs})", cost=30, about="trainer"),
    "int8": Way('quantized({model}, "int8")', False, 10, about="quantiz"),
    "int4": Way('quantized({model}, "int4")', False, 10, about="quantiz"),
    "float8": Way('quantized({model}, "float8")', False, 10, about="quantiz"),
    "lora": Way("with_lora({model})", False, 5),
    "export": Way("exported({model})", cost=500, backends=_TRAINING, about="export"),
}
