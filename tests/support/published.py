"""The four default NVIDIA models as they are published, but with any number of layers and random weights.

Each setting of the network has its published value, whether or not captiond reads it. The tensors are named
and shaped here without captiond's help. The vocabularies are made up, and have the published sizes.
"""

import json
import string
from itertools import islice, product

import numpy as np
from safetensors.numpy import save_file

from captiond.models.published import NEMOTRON_3_5, NEMOTRON_ENGLISH, PARAKEET_V2, PARAKEET_V3

PIECES = {NEMOTRON_ENGLISH: 1024, NEMOTRON_3_5: 13_087, PARAKEET_V2: 1024, PARAKEET_V3: 8192}
TENSOR_COUNTS = {NEMOTRON_ENGLISH: 651, NEMOTRON_3_5: 655, PARAKEET_V2: 697, PARAKEET_V3: 697}
LAYERS, WIDTH, JOINT = 24, 1024, 640

_PROMPTS = """
en=0 en-US=0 en-GB=1 enGB=1 es-ES=2 esES=2 es=3 es-US=3 zh-CN=4 zh-ZH=4 zh-TW=5 hi=6 hi-HI=6 hi-IN=6 ar=7
ar-AR=7 fr=8 fr-FR=8 de=9 de-DE=9 ja-JA=10 ja-JP=10 ru=11 ru-RU=11 pt-BR=12 pt=13 pt-PT=13 ko=14 ko-KO=14
ko-KR=14 it=15 it-IT=15 nl=16 nl-NL=16 pl=17 pl-PL=17 tr=18 tr-TR=18 uk=19 uk-UA=19 ro=20 ro-RO=20 el=21
el-GR=21 cs=22 cs-CZ=22 hu=23 hu-HU=23 sv=24 sv-SE=24 da=25 da-DK=25 fi=26 fi-FI=26 no=27 no-NO=27 sk=28
sk-SK=28 hr=29 hr-HR=29 bg=30 bg-BG=30 lt=31 lt-LT=31 th-TH=32 vi-VN=33 id-ID=34 ms-MY=35 bn-IN=36 ur-PK=37
fa-IR=38 ta-IN=39 te-IN=40 mr-IN=41 gu-IN=42 kn-IN=43 ml-IN=44 si-LK=45 ne-NP=46 km-KH=47 sw-KE=48 am-ET=49
ha-NG=50 zu-ZA=51 yo-NG=52 ig-NG=53 af-ZA=54 rw-RW=55 so-SO=56 ny-MW=57 ln-CD=58 or-KE=59 et=60 et-EE=60
lv=61 lv-LV=61 sl=62 sl-SI=62 he-IL=64 ku-TR=65 az-AZ=66 ka-GE=67 hy-AM=68 uz-UZ=69 tg-TJ=70 ky-KG=71
qu-PE=80 ay-BO=81 gn-PY=82 nah-MX=83 mi-NZ=96 haw-US=97 sm-WS=98 to-TO=99 fr-CA=100 auto=101 mt-MT=102
nb=103 nb-NO=103 nn=104 nn-NO=104
"""
PROMPTS = {code: int(index) for code, index in (pair.split("=") for pair in _PROMPTS.split())}


def write_checkpoint(name, folder, layers=2, *, silent=False):
    """A `silent` model always emits the blank, as a trained one mostly does, so that it costs the same."""
    folder.mkdir(parents=True)
    nemotron = name in (NEMOTRON_ENGLISH, NEMOTRON_3_5)
    for filename, content in (_nemotron_files if nemotron else _parakeet_files)(name, layers).items():
        (folder / filename).write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8")
    tensors = _random_tensors(tensor_shapes(name, layers))
    tensors["joint.head.bias" if nemotron else "joint.joint_net.2.bias"][PIECES[name]] = 50 if silent else 0
    save_file(tensors, folder / "model.safetensors", {"format": "pt"} if nemotron else None)
    return folder


def tensor_shapes(name, layers=LAYERS):
    nemotron, tokens = name in (NEMOTRON_ENGLISH, NEMOTRON_3_5), PIECES[name] + 1
    shapes, block = _nemotron_shapes(tokens) if nemotron else _parakeet_shapes(tokens)
    for n in (1, 2):
        block[f"feed_forward{n}.linear1.weight"] = (4 * WIDTH, WIDTH)
        block[f"feed_forward{n}.linear2.weight"] = (WIDTH, 4 * WIDTH)
    for norm in ("feed_forward1", "feed_forward2", "self_att", "conv", "out"):
        block |= _biased(f"norm_{norm}", WIDTH)
    if name == NEMOTRON_3_5:
        shapes |= _biased("prompt_projector.linear_1", 2048, WIDTH + 128)
        shapes |= _biased("prompt_projector.linear_2", WIDTH, 2048)
    return shapes | {
        f"encoder.layers.{n}.{key}": shape for n in range(layers) for key, shape in block.items()
    }


def _biased(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _nemotron_shapes(tokens):
    shapes = _biased("encoder.subsampling.conv_in", 256, 1, 3, 3)
    for n in (0, 1):
        shapes |= _biased(f"encoder.subsampling.layers.{n}.depthwise_conv", 256, 1, 3, 3)
        shapes |= _biased(f"encoder.subsampling.layers.{n}.pointwise_conv", 256, 256, 1, 1)
        for kind in ("ih", "hh"):
            shapes[f"decoder.lstm.weight_{kind}_l{n}"] = (4 * JOINT, JOINT)
            shapes[f"decoder.lstm.bias_{kind}_l{n}"] = (4 * JOINT,)
    shapes |= _biased("encoder.subsampling.linear", WIDTH, 4352) | _biased("encoder_projector", JOINT, WIDTH)
    shapes |= _biased("decoder.decoder_projector", JOINT, JOINT) | _biased("joint.head", tokens, JOINT)
    shapes["decoder.embedding.weight"] = (tokens, JOINT)
    block = {f"self_attn.{each}_proj.weight": (WIDTH, WIDTH) for each in ("q", "k", "v", "o", "relative_k")}
    block |= {f"self_attn.bias_{each}": (8, 128) for each in "uv"} | _biased("conv.norm", WIDTH)
    block["conv.pointwise_conv1.weight"] = (2 * WIDTH, WIDTH, 1)
    block["conv.depthwise_conv.weight"] = (WIDTH, 1, 9)
    block["conv.pointwise_conv2.weight"] = (WIDTH, WIDTH, 1)
    return shapes, block


def _parakeet_shapes(tokens):
    shapes = _biased("encoder.pre_encode.out", WIDTH, 4096) | _biased("joint.enc", JOINT, WIDTH)
    for n in (0, 2, 3, 5, 6):
        shapes |= _biased(
            f"encoder.pre_encode.conv.{n}", *((256, 1, 1, 256) if n in (3, 6) else (256, 3, 3, 1))
        )
    for n in (0, 1):
        lstm = f"decoder.prediction.dec_rnn.lstm.{n}"
        shapes |= {
            f"{lstm}.Wx": (4 * JOINT, JOINT),
            f"{lstm}.Wh": (4 * JOINT, JOINT),
            f"{lstm}.bias": (4 * JOINT,),
        }
    shapes |= _biased("joint.pred", JOINT, JOINT) | _biased("joint.joint_net.2", tokens + 5, JOINT)
    shapes["decoder.prediction.embed.weight"] = (tokens, JOINT)
    block = {f"self_attn.linear_{each}.weight": (WIDTH, WIDTH) for each in ("q", "k", "v", "out", "pos")}
    block |= {f"self_attn.pos_bias_{each}": (8, 128) for each in "uv"}
    block |= {
        f"conv.batch_norm.{each}": (WIDTH,) for each in ("weight", "bias", "running_mean", "running_var")
    }
    block["conv.pointwise_conv1.weight"] = (2 * WIDTH, 1, WIDTH)
    block["conv.depthwise_conv.weight"] = (WIDTH, 9, 1)
    block["conv.pointwise_conv2.weight"] = (WIDTH, 1, WIDTH)
    return shapes, block


def _random_tensors(shapes):
    """Scaled to keep activations near unit size."""
    generator, tensors = np.random.default_rng(0), {}
    for key, shape in shapes.items():
        tensor = tensors[key] = generator.random(shape, np.float32)
        tensor -= 0.5
        if len(shape) > 1:
            tensor *= (12 / np.prod(shape[1:])) ** 0.5
        elif key.endswith(("weight", "running_var")):
            tensor += 1
    return tensors


def _pieces(count, markers):
    syllables = ("".join(each) for n in (1, 2, 3) for each in product(string.ascii_lowercase, repeat=n))
    spelled = (mark + syllable for syllable in syllables for mark in ("▁", ""))
    first = ["<unk>", *markers, "▁", ".", ",", "?", "▁I"]
    return [*first, *islice(spelled, count - len(first))]


def _nemotron_files(name, layers):
    multilingual, blank = name == NEMOTRON_3_5, PIECES[name]
    lookaheads = [3, 0, 6, 13] if multilingual else [13, 6, 1, 0]
    lookahead = {"default_num_lookahead_tokens": lookaheads[0], "supported_num_lookahead_tokens": lookaheads}
    encoder = dict(
        model_type="nemotron_asr_streaming_encoder",
        num_hidden_layers=layers,
        hidden_size=WIDTH,
        intermediate_size=4096,
        num_attention_heads=8,
        num_key_value_heads=8,
        num_mel_bins=128,
        attention_bias=False,
        convolution_bias=False,
        conv_kernel_size=9,
        hidden_act="silu",
        scale_input=False,
        sliding_window=57 if multilingual else 71,
        max_position_embeddings=5000,
        subsampling_factor=8,
        subsampling_conv_channels=256,
        subsampling_conv_kernel_size=3,
        subsampling_conv_stride=2,
        activation_dropout=0.1,
        attention_dropout=0.1,
        dropout=0.1,
        dropout_positions=0.0,
        layerdrop=0.1,
        initializer_range=0.02,
        **lookahead,
    )
    config = {
        "architectures": ["NemotronAsrStreamingForRNNT"],
        "model_type": "nemotron_asr_streaming",
        "dtype": "float32",
        "encoder_config": encoder,
        "vocab_size": blank + 1,
        "blank_token_id": blank,
        "pad_token_id": 0,
        "hidden_act": "relu",
        "decoder_hidden_size": JOINT,
        "num_decoder_layers": 2,
        "max_symbols_per_step": 10,
        "is_encoder_decoder": True,
        "initializer_range": 0.02,
        "transformers_version": "5.13.0.dev0",
    }
    extractor = {
        "feature_extractor_type": "NemotronAsrStreamingFeatureExtractor",
        "feature_size": 128,
        "hop_length": 160,
        "n_fft": 512,
        "win_length": 400,
        "preemphasis": 0.97,
        "sampling_rate": 16_000,
        "padding_side": "right",
        "padding_value": 0.0,
        "return_attention_mask": True,
    }
    processor = {"blank_token": "<blank>", "feature_extractor": extractor, **lookahead}
    processor["processor_class"] = (
        "Nemotron3_5AsrProcessor" if multilingual else "NemotronAsrStreamingProcessor"
    )
    if multilingual:
        config |= {
            "architectures": ["Nemotron3_5AsrForRNNT"],
            "model_type": "nemotron3_5_asr",
            "durations": [],
            "num_prompts": 128,
            "prompt_intermediate_size": 2048,
            "default_prompt_id": 101,
        }
        processor |= {"num_prompts": 128, "prompt_dictionary": PROMPTS}
    return {
        "config.json": config,
        "processor_config.json": processor,
        "generation_config.json": {"decoder_start_token_id": blank, "pad_token_id": 0},
        "tokenizer.json": tokenizer_file(_pieces(blank, ["<en-US>", "<de-DE>"] if multilingual else [])),
    }


def tokenizer_file(pieces):
    """As transformers converts NeMo's SentencePiece models. The published files could not be had."""
    flags = {"single_word": False, "lstrip": False, "rstrip": False, "normalized": False, "special": True}
    added = {0: "<unk>", len(pieces): "<pad>", len(pieces) + 1: "<blank>"}
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    model = {"type": "BPE", "unk_token": "<unk>", "fuse_unk": True, "byte_fallback": True, "merges": []}
    return {
        "version": "1.0",
        "added_tokens": [{"id": index, "content": text, **flags} for index, text in added.items()],
        "pre_tokenizer": metaspace,
        "decoder": metaspace,
        "model": model | {"vocab": {piece: index for index, piece in enumerate(pieces)}},
    }


def _parakeet_files(name, layers):
    count, durations, modules = PIECES[name], [0, 1, 2, 3, 4], "nemo.collections.asr.modules"
    markers = ["<|nospeech|>", "<pad>", "<|predict_lang|>", "<|de|>"] if name == PARAKEET_V3 else []
    pieces = _pieces(count, markers)
    preprocessor = {
        "_target_": f"{modules}.AudioToMelSpectrogramPreprocessor",
        "sample_rate": 16_000,
        "normalize": "per_feature",
        "window_size": 0.025,
        "window_stride": 0.01,
        "window": "hann",
        "features": 128,
        "n_fft": 512,
        "log": True,
        "frame_splicing": 1,
        "dither": 1e-5,
        "pad_to": 0,
        "pad_value": 0.0,
    }
    encoder = {
        "_target_": f"{modules}.ConformerEncoder",
        "feat_in": 128,
        "feat_out": -1,
        "n_layers": layers,
        "d_model": WIDTH,
        "use_bias": False,
        "subsampling": "dw_striding",
        "subsampling_factor": 8,
        "subsampling_conv_channels": 256,
        "causal_downsampling": False,
        "reduction": None,
        "reduction_position": None,
        "reduction_factor": 1,
        "ff_expansion_factor": 4,
        "self_attention_model": "rel_pos",
        "n_heads": 8,
        "att_context_size": [-1, -1],
        "att_context_style": "regular",
        "xscaling": False,
        "untie_biases": True,
        "pos_emb_max_len": 5000,
        "conv_kernel_size": 9,
        "conv_norm_type": "batch_norm",
        "conv_context_size": None,
        "dropout": 0.1,
        "dropout_pre_encoder": 0.1,
        "dropout_emb": 0.0,
        "dropout_att": 0.1,
        "stochastic_depth_drop_prob": 0.0,
        "stochastic_depth_mode": "linear",
        "stochastic_depth_start_layer": 1,
    }
    decoder = {
        "_target_": f"{modules}.RNNTDecoder",
        "normalization_mode": None,
        "random_state_sampling": False,
        "blank_as_pad": True,
        "vocab_size": count,
        "prednet": {"pred_hidden": JOINT, "pred_rnn_layers": 2, "t_max": None, "dropout": 0.2},
    }
    joint = {
        "_target_": f"{modules}.RNNTJoint",
        "log_softmax": None,
        "preserve_memory": False,
        "fuse_loss_wer": True,
        "fused_batch_size": 4,
        "num_extra_outputs": 5,
        "num_classes": count,
        "vocabulary": pieces,
        "jointnet": {
            "joint_hidden": JOINT,
            "activation": "relu",
            "dropout": 0.2,
            "encoder_hidden": WIDTH,
            "pred_hidden": JOINT,
        },
    }
    # There is no such head: this is what the training setup left.
    no_head = {"_target_": f"{modules}.ConvASRDecoder", "feat_in": None, "num_classes": -1, "vocabulary": []}
    config = {
        "target": "nemo.collections.asr.models.rnnt_bpe_models.EncDecRNNTBPEModel",
        "sample_rate": 16_000,
        "model_defaults": {
            "enc_hidden": WIDTH,
            "pred_hidden": JOINT,
            "joint_hidden": JOINT,
            "tdt_durations": durations,
            "num_tdt_durations": 5,
        },
        "preprocessor": preprocessor,
        "encoder": encoder,
        "decoder": decoder,
        "joint": joint,
        "labels": pieces,
        "decoding": {
            "strategy": "greedy_batch",
            "model_type": "tdt",
            "durations": durations,
            "greedy": {"max_symbols": 10},
        },
        "aux_ctc": {"ctc_loss_weight": 0.3, "decoder": no_head, "decoding": {"strategy": "greedy"}},
    }
    return {"config.json": config}
