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
T5_SMALL = "google-t5/t5-small"
OPUS_MT = "Helsinki-NLP/opus-mt-"

# Commits with safetensors. Most main branches have only pickles, so these are mostly pull requests.
_OPUS_MT_REVISIONS = {
    "ROMANCE-en": "ddfee805aaa57f4bd198f88e8832ba2b012f9ae2",
    "cs-en": "0d5030270f2d0bf4456b821b77dce67f9367e9fd",
    "da-en": "0dd912927fa4b60317a44ed04c9ffd4c56d4b4ee",
    "de-en": "6f6b23ef5ef8a586414ad9d2b7dda64ca5352935",
    "en-cs": "cfeb086a3a864c78e3e32da25bcad89bcb4a0359",
    "en-da": "bee92961eb97c1a70d247637ab527439ed915b14",
    "en-de": "0012d6d6ff4b4dd06bee042d3294295f0e587abd",
    "en-es": "fdaddf76f50fcc1583ba42f95965862a7ab30f97",
    "en-fi": "f294bfca8f7be502fde2362e4d0ac09fb232415b",
    "en-fr": "c96fcd7f38a4c0d1ac9b61e255b47f3f7ff55e5e",
    "en-hi": "43211ff5af2aad1a5da49a7017bf790346dc0eef",
    "en-hu": "dfa8f0482de57e05614fac8f93d83665cfa846a7",
    "en-id": "916d091c1efaba75c4ba7cd2f544ef2fbcc1a194",
    "en-it": "5483bd70fe6e934c56875647d5dbad58f09bbd16",
    "en-nl": "cb106147f56946f00045d2f9768539949e660489",
    "en-ru": "3ff4dbd98515ba253f08f183e0de0b7ccf189ee3",
    "en-sv": "4e83c9f90366cb438892040c46c66aa3b8406981",
    "en-uk": "55104bebd23cd2d87761e650aa6ac7369b379d1c",
    "es-en": "725b7965a8cac11ebe80ea671e72e0b7e8b28a9f",
    "fi-en": "22095576b4b6a72271c6ad7bcb32b91066e7ca94",
    "fr-en": "c4aed37b318c763fd177aa449b44e3b783cc6c02",
    "fr-uk": "e789f8670b3515ed604605d80d108dd97d779848",
    "hi-en": "338f1e1226738d9095c1e8b6f8931c46c0de85a4",
    "hu-en": "8e850310a8d25c50c1be55f42b707a770ade49a6",
    "id-en": "b7a06a6a2bb269a4de8cdad71940035eae97cea7",
    "it-en": "d43c8316fd1645309b94b88ec52b13e505cc91d9",
    "nl-en": "385c15b2b304774437eac7c2b584e4868ca1c6f0",
    "ru-en": "7c84e70e05294db4fead6135d04585020413f78b",
    "sv-en": "a66266b25c226b4666d58f8b8c1ee62a74386cfc",
    "tc-big-en-pt": "9f2863d807ecf91a374bdbecb8d01e402e90622e",
    "uk-en": "5c5e4e6e58d47ea2d90b657a7b0d270d06a89be2",
    "uk-fr": "dea3717a7169bffc2ff692e04af8a21fd1c20cae",
}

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
    T5_SMALL: "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
    **{OPUS_MT + pair: revision for pair, revision in _OPUS_MT_REVISIONS.items()},
}
