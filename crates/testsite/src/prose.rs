//! Sentences that read like a story, drawn from a seed.

/// The language of a made-up book.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Language {
    English,
    Chinese,
    Japanese,
}

/// Each sentence takes one phrase from each row.
type Grammar = [&'static str; 4];

const ENGLISH: Grammar = [
    "At dawn, |Before the rain, |That evening, |Without a word, |Once the bells stopped, |In the end, |Much later, \
     |As the tide turned, |For the third time, |Under a thin moon, |Against all advice, |By lamplight, ",
    "the ferryman |the old mapmaker |her brother |the youngest apprentice |a tired courier |the innkeeper \
     |the captain |a stranger in grey |the keeper's daughter |the tax collector |the cook |their guide ",
    "carried the lantern |counted the boats |hid the letter |followed the tracks |mended the net |studied the chart \
     |dragged the chest |left a coin |sang an old song |watched the gulls |lit a small fire |buried the key ",
    "beside the harbour wall. |below the mill. |on the far bank. |behind the chapel. |among the reeds. \
     |near the north gate. |in the empty market. |along the salt road. |under the bridge. |past the orchard. ",
];
const CHINESE: Grammar = [
    "天刚亮，|雨还没停，|那天傍晚，|钟声过后，|到了最后，|过了许久，|潮水退去时，|借着月光，|不顾众人劝阻，|入冬以后，|三更时分，|风起之前，",
    "老船夫|画图的先生|她的兄长|最小的学徒|疲惫的信使|客栈掌柜|年轻的将军|灰衣客|守塔人的女儿|账房先生|厨娘|带路的猎户",
    "在城墙脚下|在磨坊后面|在河的对岸|在破庙门前|在芦苇丛中|在北门附近|在空荡的集市上|在盐道旁|在石桥底下|在果园尽头",
    "提起了灯笼。|数了一遍渔船。|藏好了那封信。|找到了脚印。|补好了渔网。|摊开了海图。|拖出一口木箱。|留下一枚铜钱。|唱起旧时的歌。|生了一堆火。",
];
const JAPANESE: Grammar = [
    "夜明けに、|雨が降る前に、|その晩、|何も言わずに、|鐘が鳴りやむと、|結局、|しばらくして、|潮が引くころ、|細い月の下、|忠告も聞かずに、|冬の初めに、|昼過ぎに、",
    "渡し守は|年老いた地図屋は|彼女の兄は|末の弟子は|疲れた飛脚は|宿の主人は|船長は|灰色の旅人は|灯台守の娘は|役人は|料理番は|案内人は",
    "港の石垣のそばで|水車小屋の裏で|向こう岸で|古い社の前で|葦の茂みで|北門の近くで|誰もいない市場で|塩の道で|橋の下で|果樹園の外れで",
    "提灯を掲げた。|舟を数えた。|手紙を隠した。|足跡を見つけた。|網を繕った。|海図を広げた。|木箱を引きずった。|銅貨を置いた。|古い歌を歌った。|火をおこした。",
];

/// `count` paragraphs of three to five sentences. The same seed gives the same text.
pub fn paragraphs(language: Language, seed: u64, count: usize) -> Vec<String> {
    let rows = language.pick([ENGLISH, CHINESE, JAPANESE]).map(|row| row.split('|').collect::<Vec<_>>());
    let mut dice = fastrand::Rng::with_seed(seed);
    let mut paragraph = || {
        let phrases = rows.iter().cycle().take(rows.len() * dice.usize(3..=5));
        phrases.map(|row| row[dice.usize(..row.len())]).collect::<String>().trim_end().to_owned()
    };
    (0..count).map(|_| paragraph()).collect()
}

impl Language {
    /// This language's one of an English, a Chinese and a Japanese value.
    pub(crate) fn pick<T: Copy>(self, values: [T; 3]) -> T {
        values[self as usize]
    }
}
