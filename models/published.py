"""The published models that captiond was written against."""

NEMOTRON_ENGLISH = "nvidia/nemotron-speech-streaming-en-0.6b"
NEMOTRON_3_5 = "nvidia/nemotron-3.5-asr-streaming-0.6b"
PARAKEET_V2 = "mlx-community/parakeet-tdt-0.6b-v2"
PARAKEET_V3 = "mlx-community/parakeet-tdt-0.6b-v3"
WHISPER_TURBO = "openai/whisper-large-v3-turbo"
WHISPER_SMALL = "openai/whisper-small"
WHISPER_BASE = "openai/whisper-base"
WHISPER_TINY = "openai/whisper-tiny"
WAV2VEC2 = "facebook/wav2vec2-base-960h"

# Some of these repositories have changed their files, and even their format, under the same name.
REVISIONS = {
    NEMOTRON_ENGLISH: "ebe59e5a817142986528bbbee5dba8db7b38ed50",
    NEMOTRON_3_5: "ea30d66debe3740a08b573244286791d423d6b3e",
    PARAKEET_V2: "8ae155301e23d820d82aa60d24817c900e69e487",
    PARAKEET_V3: "ed2b7e8c15f9aaa0b5772e2efb986255eaef7e15",
    WHISPER_TURBO: "41f01f3fe87f28c78e2fbf8b568835947dd65ed9",
    WHISPER_SMALL: "973afd24965f72e36ca33b3055d56a652f456b4d",
    WHISPER_BASE: "e37978b90ca9030d5170a5c07aadb050351a65bb",
    WHISPER_TINY: "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
    WAV2VEC2: "22aad52d435eb6dbaf354bdad9b0da84ce7d6156",
}
