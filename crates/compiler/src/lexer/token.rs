//! The tokens of Lua and their spellings.

use crate::symbols::Symbol;
use gibbous_bytecode::Dialect;
use gibbous_bytecode::dialect::Wording;

macro_rules! tokens {
    (keywords { $($keyword:ident $word:literal)* } punctuation { $($mark:ident $spelling:literal)* }) => {
        /// With a whole word for its kind, it is copied as two.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[repr(u64)]
        pub enum Token {
            $($keyword,)*
            $($mark,)*
            Name(Symbol),
            String(Symbol),
            Integer(i64),
            Float(f64),
            Signed(i64),
            Unsigned(u64),
            Imaginary(f64),
            /// A byte that starts no token. The parser reports it, as it knows what was expected instead.
            Stray(u8),
            EndOfFile,
        }

        pub const KEYWORDS: &[(&[u8], Token)] = &[$(($word, Token::$keyword),)*];

        impl Token {
            /// How a message names a token that has one spelling.
            pub fn label(self, dialect: Dialect) -> String {
                match (self, dialect.reporting.wording) {
                    (Token::Stray(byte), Wording::LuaJit) if byte.is_ascii_control() => format!("'char({byte})'"),
                    (Token::Name(_) | Token::EndOfFile, Wording::LuaJit) => format!("'{}'", self.plain_label()),
                    _ => self.plain_label(),
                }
            }

            fn plain_label(self) -> String {
                match self {
                    $(Token::$keyword => format!("'{}'", $word.escape_ascii()),)*
                    $(Token::$mark => format!("'{}'", $spelling),)*
                    Token::Name(_) => "<name>".into(),
                    Token::String(_) => "<string>".into(),
                    Token::Integer(_) => "<integer>".into(),
                    Token::Float(_) | Token::Signed(_) | Token::Unsigned(_) | Token::Imaginary(_) => "<number>".into(),
                    Token::Stray(byte @ b' '..=b'~') => format!("'{}'", char::from(byte)),
                    Token::Stray(byte) => format!("'<\\{byte}>'"),
                    Token::EndOfFile => "<eof>".into(),
                }
            }
        }
    };
}

impl Token {
    pub fn ends_statements(self) -> bool {
        matches!(self, Token::End | Token::Else | Token::ElseIf | Token::Until | Token::EndOfFile)
    }
}

tokens! {
    keywords {
        And b"and" Break b"break" Do b"do" Else b"else" ElseIf b"elseif" End b"end" False b"false" For b"for"
        Function b"function" Goto b"goto" If b"if" In b"in" Local b"local" Nil b"nil" Not b"not" Or b"or"
        Repeat b"repeat" Return b"return" Then b"then" True b"true" Until b"until" While b"while"
    }
    punctuation {
        Plus "+" Minus "-" Star "*" Slash "/" DoubleSlash "//" Percent "%" Caret "^" Hash "#"
        Ampersand "&" Tilde "~" Bar "|" ShiftLeft "<<" ShiftRight ">>"
        Equal "==" NotEqual "~=" Less "<" LessEqual "<=" Greater ">" GreaterEqual ">=" Assign "="
        OpenParenthesis "(" CloseParenthesis ")" OpenBrace "{" CloseBrace "}" OpenBracket "[" CloseBracket "]"
        Semicolon ";" Colon ":" DoubleColon "::" Comma "," Dot "." Concat ".." Ellipsis "..."
        ShiftRightSigned "~>>" Bang "!" BangEqual "!=" DoubleAmpersand "&&" DoubleBar "||"
        Question "?" QuestionDot "?." DoubleQuestion "??" Arrow "->"
    }
}
