"""The OpenAI audio routes over a real recogniser and a real voice, for tests of the voice gate."""

import io
import sys
import wave

import numpy
import torch
from flask import Flask, Response, request
from huggingface_hub import hf_hub_download
from piper import PiperVoice, SynthesisConfig
from scipy.signal import resample_poly
from transformers import WhisperForConditionalGeneration, WhisperProcessor

RECOGNISER = "openai/whisper-tiny"
VOICES = "rhasspy/piper-voices"
VOICE_FILE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
STEADY = SynthesisConfig(noise_scale=0, noise_w_scale=0)  # the same audio every time

torch.set_num_threads(1)
processor = WhisperProcessor.from_pretrained(RECOGNISER)
recogniser = WhisperForConditionalGeneration.from_pretrained(RECOGNISER)
voice = PiperVoice.load(hf_hub_download(VOICES, VOICE_FILE), hf_hub_download(VOICES, VOICE_FILE + ".json"))
app = Flask(__name__)


def refuse(message):
    return {"error": {"message": message, "type": "invalid_request_error"}}, 400


@app.get("/v1/models")
def models():
    return {"object": "list", "data": [{"id": name, "object": "model"} for name in (RECOGNISER, VOICES)]}


@app.post("/v1/audio/speech")
def speech():
    """Speaks with the one voice, whichever is named."""
    asked = request.get_json()
    if not asked.get("input", "").strip() or asked.get("response_format") != "wav":
        return refuse("give an input, and the response_format wav")
    audio = io.BytesIO()
    with wave.open(audio, "wb") as file:
        voice.synthesize_wav(asked["input"], file, STEADY)
    return Response(audio.getvalue(), content_type="audio/wav")


@app.post("/v1/audio/transcriptions")
def transcriptions():
    try:
        with wave.open(request.files["file"].stream, "rb") as file:
            layout, frames = file.getparams(), file.readframes(file.getnframes())
    except (wave.Error, EOFError):
        return refuse("the file must be WAV")
    if (layout.nchannels, layout.sampwidth) != (1, 2):
        return refuse("the file must have one channel of 16 bits")
    rate = processor.feature_extractor.sampling_rate
    samples = resample_poly(numpy.frombuffer(frames, "<i2") / 32768, rate, layout.framerate)
    features = processor(samples, sampling_rate=rate, return_tensors="pt").input_features
    tokens = recogniser.generate(features, language="en", task="transcribe")
    return {"text": processor.batch_decode(tokens, skip_special_tokens=True)[0]}


app.run("127.0.0.1", int(sys.argv[1]))
