//! The few words that a book says in its own voice, in the book's language.

use crate::GapKind;

pub(super) struct Labels {
    pub contents: &'static str,
    pub source: &'static str,
    pub note: &'static str,
    pub picture: &'static str,
    pub removed: &'static str,
    missing: &'static str,
    locked: &'static str,
    coming: &'static str,
}

const ENGLISH: Labels = Labels {
    contents: "Contents",
    source: "Source",
    note: "Author’s note",
    picture: "Picture",
    removed: "Removed at the source",
    missing: "This chapter is missing: it could not be downloaded",
    locked: "This chapter is missing: it is locked at the source",
    coming: "This chapter is missing: the source has no text for it yet",
};
const SIMPLIFIED: Labels = Labels {
    contents: "目录",
    source: "来源",
    note: "作者的话",
    picture: "图片",
    removed: "原站已删除本章",
    missing: "本章缺失：未能下载",
    locked: "本章缺失：原站已锁定",
    coming: "本章缺失：原站尚无正文",
};
const TRADITIONAL: Labels = Labels {
    contents: "目錄",
    source: "來源",
    note: "作者的話",
    picture: "圖片",
    removed: "原站已刪除本章",
    missing: "本章缺失：未能下載",
    locked: "本章缺失：原站已鎖定",
    coming: "本章缺失：原站尚無正文",
};
const JAPANESE: Labels = Labels {
    contents: "目次",
    source: "掲載元",
    note: "作者より",
    picture: "画像",
    removed: "この話は掲載元で削除されました",
    missing: "この話は欠けています：取得できませんでした",
    locked: "この話は欠けています：掲載元で閲覧が制限されています",
    coming: "この話は欠けています：掲載元にまだ本文がありません",
};

impl Labels {
    pub fn of(language: &str) -> &'static Self {
        match language.to_ascii_lowercase().split('-').collect::<Vec<_>>()[..] {
            ["zh", "hant" | "tw" | "hk", ..] => &TRADITIONAL,
            ["zh", ..] => &SIMPLIFIED,
            ["ja", ..] => &JAPANESE,
            _ => &ENGLISH,
        }
    }

    pub fn gap(&self, kind: Option<GapKind>) -> &'static str {
        match kind {
            Some(GapKind::Locked | GapKind::Protected) => self.locked,
            Some(GapKind::Placeholder) => self.coming,
            _ => self.missing,
        }
    }

    /// What stands for a picture that cannot be shown.
    pub fn picture(&self, alt: &str) -> String {
        if alt.trim().is_empty() { format!("[{}]", self.picture) } else { format!("[{}: {alt}]", self.picture) }
    }
}
