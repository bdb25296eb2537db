"""Synonyms for release stages, in English, Japanese, Chinese and Korean."""

import re

from factsite.tracking.names import build_token_pattern

# Each entry: identifiers that select the stage but are too common to search for, then its words.
_STAGES = (
    (
        "development",
        "planned, coming soon, not yet supported, not yet available, not yet implemented, "
        "not yet released, not supported yet, not available yet, not implemented yet, "
        "not currently supported, unreleased, in development, under development, on the roadmap, "
        "近日公開, 未対応, 未実装, 開発中, 計画中, 即将推出, 即將推出, 尚未支持, 尚不支持, "
        "暂不支持, 开发中, 计划中, 출시 예정, 지원 예정, 개발 중, 아직 지원되지",
    ),
    (
        "rc, unstable",
        "preview, experimental, beta, alpha, early access, release candidate, work in progress, "
        "プレビュー, 実験的, 試験的, ベータ, アルファ, 预览, 預覽, 实验性, 實驗性, 试验性, "
        "测试版, 測試版, 프리뷰, 미리 보기, 미리보기, 실험적, 베타, 알파",
    ),
    (
        "released, available, ga",
        "stable, generally available, general availability, production ready, "
        "安定版, 正式版, 一般提供, 稳定版, 穩定版, 안정 버전, 정식 버전",
    ),
    ("", "deprecated, 非推奨, 廃止予定, 弃用, 棄用, 废弃, 지원 중단, 사용 중단"),
)


def get_stage_words(stage: str) -> list[str]:
    """Return the words for `stage`: its built-in synonyms, or `stage` itself if it has none."""
    normalized_stage = re.sub(r"[-_]", " ", stage.lower())
    for identifiers, words in _STAGES:
        if normalized_stage in f"{identifiers}, {words}".split(", "):
            return words.split(", ")
    return [normalized_stage]


def compile_stage_pattern(previous: tuple[str, ...], current: str) -> re.Pattern[str] | None:
    """Return a pattern for the words of the `previous` stages, or None if there are none."""
    current_words = get_stage_words(current)
    words: dict[str, None] = {}
    for stage in previous:
        synonyms = get_stage_words(stage)
        # From alpha to beta, "experimental" is still true, and only "alpha" is stale.
        words |= dict.fromkeys([stage] if synonyms == current_words else [stage, *synonyms])
    if not words:
        return None
    alternatives = (build_token_pattern(word).replace(r"\s+", r"[\s-]+") for word in words)
    initials = re.escape("".join(sorted({word[0] for word in words})))  # A fast prefilter.
    return re.compile(f"(?=[{initials}])(?:{'|'.join(alternatives)})", re.IGNORECASE)
