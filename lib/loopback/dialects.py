"""How servers of the Responses API differ."""

from dataclasses import dataclass, replace

from lib.loopback.exchange import Json, Rejection


@dataclass(frozen=True)
class Dialect:
    name: str
    path: str = "/v1"
    max_images: int = 1500
    any_model: bool = False  # the model is a deployment's or a file's name
    local: bool = False  # free; no cache, store or encryption; unknown fields are ignored

    def error_body(self, rejection: Rejection) -> Json:
        code = rejection.status if self.local else rejection.code
        return {
            "error": {
                "message": rejection.message,
                "type": rejection.type,
                "param": rejection.param,
                "code": code,
            }
        }

    def too_many_images(self) -> Rejection:
        if self.local:
            return Rejection(f"At most {self.max_images} image(s) may be provided in one prompt.")
        return Rejection(
            f"Exceeded maximum number of images ({self.max_images}) allowed in the request.", "input"
        )

    def too_long(self) -> Rejection:
        if self.name == "llama.cpp":
            return Rejection(
                "the request exceeds the available context size, try increasing it",
                type="exceed_context_size_error",
            )
        if self.name == "vllm":
            return Rejection("The prompt is longer than this model's maximum context length.", "input")
        return Rejection(
            "Your input exceeds the context window of this model. Please adjust your input and try again.",
            "input",
            "context_length_exceeded",
        )

    def capped(self, max_images: int | None) -> "Dialect":
        return self if max_images is None else replace(self, max_images=max_images)


DIALECTS = {
    dialect.name: dialect
    for dialect in (
        Dialect("openai"),
        Dialect("azure", path="/openai/v1", max_images=50, any_model=True),
        Dialect("vllm", any_model=True, local=True),
        Dialect("llama.cpp", any_model=True, local=True),
    )
}
