"""The adapters, as the web server's routes find them."""

from captiond.daemon.apis.deepgram import DeepgramApi
from captiond.daemon.apis.openai import OpenAiApi
from captiond.daemon.apis.recognition import Recognition
from captiond.daemon.apis.vosk import VoskApi


class SpeechApis:
    def __init__(self, recognition: Recognition) -> None:
        self.vosk = VoskApi(recognition)
        self.openai = OpenAiApi(recognition)
        self.deepgram = DeepgramApi(recognition)
