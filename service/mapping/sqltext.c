#include "service/mapping/sqltext.h"

#include <string.h>

typedef enum {
    TOKEN_CODE,     /* a word, or one other character */
    TOKEN_QUOTED,   /* a string or identifier, in which the closing quote is doubled */
    TOKEN_VERBATIM, /* $tag$...$tag$ or q'[...]', which have no escapes */
    TOKEN_LINE_COMMENT,
    TOKEN_BLOCK_COMMENT,
} TokenKind;

typedef struct {
    const char *start, *end; /* of the current token */
    TokenKind kind;
    gboolean open;    /* the text ends inside it */
    char quote;       /* that closes a quoted token, */
    gboolean escapes; /* whether a backslash escapes in it, */
    gboolean pending; /* and whether the text ends in such a backslash */

    gboolean backslashed;
    gboolean after_array; /* the last word was ARRAY */
    guint subscripts;     /* open square brackets that quote nothing */
} Lexer;

static gboolean is_word(char c) {
    return g_ascii_isalnum(c) || c == '_' || c == '$' || (guchar)c >= 0x80;
}

static void take_until(Lexer *lexer, TokenKind kind, const char *body, const char *closer) {
    const char *found = strstr(body, closer);
    lexer->kind = kind;
    lexer->open = !found;
    lexer->end = found ? found + strlen(closer) : body + strlen(body);
}

static void take_quoted(Lexer *lexer, const char *body, char quote, gboolean escapes) {
    const char *c = body;
    while (*c && (*c != quote || c[1] == quote)) {
        lexer->pending = escapes && *c == '\\' && !c[1];
        c += c[1] && (*c == quote || (escapes && *c == '\\')) ? 2 : 1;
    }
    lexer->kind = TOKEN_QUOTED;
    lexer->quote = quote;
    lexer->escapes = escapes;
    lexer->open = !*c;
    lexer->end = *c ? c + 1 : c;
}

/* A square bracket quotes a name, unless it is a subscript or builds an array. */
static gboolean bracket_quotes(const Lexer *lexer, char previous, const char *c) {
    return !lexer->after_array && lexer->subscripts == 0 && !is_word(previous) && previous != ')' &&
           previous != ']' && previous != '"' && c[1] != '\'';
}

static gsize dollar_tag_length(const char *c) {
    if (*c != '$' || g_ascii_isdigit(c[1]))
        return 0;
    gsize length = 1;
    while (c[length] != '$' && is_word(c[length]))
        length++;
    return c[length] == '$' ? length + 1 : 0;
}

/* The quotes that only engines without backslash escapes have. */
static gboolean take_other_quotes(Lexer *lexer, char previous, const char *c) {
    static const char brackets[] = "[]{}()<>";
    gsize tag_length = dollar_tag_length(c);
    if (tag_length) {
        g_autofree char *tag = g_strndup(c, tag_length);
        take_until(lexer, TOKEN_VERBATIM, c + tag_length, tag);
    } else if (g_ascii_tolower(*c) == 'e' && c[1] == '\'') {
        take_quoted(lexer, c + 2, '\'', TRUE);
    } else if (g_ascii_tolower(*c) == 'q' && c[1] == '\'' && c[2]) {
        const char *closer = strchr("[{(<", c[2]) ? strchr(brackets, c[2]) + 1 : c + 2;
        take_until(lexer, TOKEN_VERBATIM, c + 3, (char[]){*closer, '\'', '\0'});
    } else if (*c == '[' && bracket_quotes(lexer, previous, c)) {
        take_quoted(lexer, c + 1, ']', FALSE);
    } else {
        return FALSE;
    }
    return TRUE;
}

static gboolean take_comment(Lexer *lexer, const char *c) {
    gboolean dashes = c[0] == '-' && c[1] == '-';
    gboolean is_run = lexer->backslashed && (!strncmp(c, "/*!", 3) || !strncmp(c, "/*M!", 4));
    if (lexer->backslashed ? *c == '#' || (dashes && g_ascii_isspace(c[2])) : dashes)
        take_until(lexer, TOKEN_LINE_COMMENT, c, "\n");
    else if (c[0] == '/' && c[1] == '*' && !is_run)
        take_until(lexer, TOKEN_BLOCK_COMMENT, c + 2, "*/");
    else
        return FALSE;
    return TRUE;
}

static void take_code(Lexer *lexer, const char *c) {
    lexer->kind = TOKEN_CODE;
    lexer->end = c + 1;
    while (is_word(*c) && is_word(*lexer->end))
        lexer->end++;
    if (*c == '[')
        lexer->subscripts++;
    else if (*c == ']' && lexer->subscripts > 0)
        lexer->subscripts--;
    if (!g_ascii_isspace(*c))
        lexer->after_array = lexer->end - c == 5 && g_ascii_strncasecmp(c, "array", 5) == 0;
}

static gboolean next_token(Lexer *lexer) {
    const char *c = lexer->end;
    if (!*c)
        return FALSE;
    const char *previous = lexer->start ? c - 1 : " ";
    lexer->start = c;
    if (*c == '\'' || *c == '"' || *c == '`')
        take_quoted(lexer, c + 1, *c, lexer->backslashed && *c != '`');
    else if (!take_comment(lexer, c) &&
             (lexer->backslashed || !take_other_quotes(lexer, *previous, c)))
        take_code(lexer, c);
    return TRUE;
}

static void append_quoted(GString *sql, const char *value, const Lexer *lexer) {
    /* A backslash just before the parameter means itself, and must not disarm an escape. */
    if (lexer->pending)
        g_string_append_c(sql, '\\');
    for (const char *c = value; *c; c++) {
        if (*c == lexer->quote || (lexer->escapes && *c == '\\'))
            g_string_append_c(sql, *c);
        g_string_append_c(sql, *c);
    }
}

static void append_without(GString *sql, const char *value, const char *unwanted) {
    g_autofree char *copy = g_strdup(value);
    g_string_append(sql, g_strdelimit(copy, unwanted, ' '));
}

gboolean tl_sqltext_append(GString *sql, TlSqlPlace *settled, const char *value,
                           gboolean backslashed) {
    Lexer lexer = {.end = sql->str + settled->offset,
                   .backslashed = backslashed,
                   .after_array = settled->after_array,
                   .subscripts = settled->subscripts};
    /* No token looks past a blank or a comma, so nothing that is appended changes what is before
     * one. */
    while (next_token(&lexer))
        if (g_ascii_isspace(*lexer.start) || *lexer.start == ',')
            *settled =
                (TlSqlPlace){(gsize)(lexer.end - sql->str), lexer.after_array, lexer.subscripts};
    switch (lexer.open ? lexer.kind : TOKEN_CODE) {
    case TOKEN_QUOTED:
        append_quoted(sql, value, &lexer);
        break;
    case TOKEN_LINE_COMMENT:
        append_without(sql, value, "\r\n");
        break;
    case TOKEN_BLOCK_COMMENT:
        append_without(sql, value, "*/");
        break;
    case TOKEN_VERBATIM:
        /* The body may be a routine with strings of its own, so no spelling is right for all. */
        if (strpbrk(value, "$'\"\\"))
            return FALSE;
        G_GNUC_FALLTHROUGH;
    case TOKEN_CODE:
        g_string_append(sql, value);
    }
    return TRUE;
}

void tl_sqltext_drop_semicolon(char *sql, gboolean backslashed) {
    Lexer lexer = {.end = sql, .backslashed = backslashed};
    const char *semicolon = NULL;
    while (next_token(&lexer)) {
        if (*lexer.start == ';')
            semicolon = semicolon ? semicolon : lexer.start;
        else if (lexer.kind < TOKEN_LINE_COMMENT && !g_ascii_isspace(*lexer.start))
            semicolon = NULL;
    }
    if (semicolon)
        sql[semicolon - sql] = '\0';
    g_strchomp(sql);
}

gboolean tl_sqltext_has_line_comment(const char *sql) {
    Lexer lexer = {.end = sql};
    while (next_token(&lexer)) {
        /* #> and #- are JSON operators where # starts no comment. */
        gboolean hash = *lexer.start == '#' && *lexer.end != '>' && *lexer.end != '-';
        if (hash || lexer.kind == TOKEN_LINE_COMMENT)
            return TRUE;
    }
    return FALSE;
}
