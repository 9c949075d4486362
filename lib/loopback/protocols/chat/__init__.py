"""Chat Completions, at /v1/chat/completions, as OpenAI, OpenRouter, vLLM and llama.cpp serve it."""
