PHP_ARG_ENABLE([anyring], [whether to enable anyring],
  [AS_HELP_STRING([--enable-anyring], [Enable anyring])])

if test "$PHP_ANYRING" != "no"; then
  dnl Inside a checkout, which is how PIE builds it, the library is compiled and linked in.
  dnl Elsewhere pkg-config finds an installed one.
  : ${ANYRING_CHECKOUT=$(cd "$srcdir/.." && pwd)}
  if test -f "$ANYRING_CHECKOUT/include/anyring.h" && test -f "$ANYRING_CHECKOUT/Cargo.toml"; then
    ${MAKE-make} -C "$ANYRING_CHECKOUT" lib ||
      AC_MSG_ERROR([cannot build libanyring, which needs Rust's cargo on PATH])
    LIBANYRING_CFLAGS="-I$ANYRING_CHECKOUT/include"
    LIBANYRING_LIBS="-Wl,$ANYRING_CHECKOUT/build/lib/libanyring.a -lpthread -lm"
  else
    PKG_CHECK_MODULES([LIBANYRING], [anyring])
  fi
  PHP_EVAL_INCLINE([$LIBANYRING_CFLAGS])
  dnl With one exported symbol, no call can go to another libanyring in the process.
  ANYRING_SHARED_LIBADD="$LIBANYRING_LIBS -export-symbols-regex '^get_module'"
  PHP_SUBST([ANYRING_SHARED_LIBADD])
  sh "$srcdir/embed.sh" "$srcdir/classes" > classes.inc || AC_MSG_ERROR([cannot read classes/])
  ANYRING_SOURCES="module.c cache.c errors.c language.c lookups.c recipe.c ring.c"
  ANYRING_SOURCES="$ANYRING_SOURCES client.c clients.c metrics.c request.c session.c"
  ANYRING_SOURCES="$ANYRING_SOURCES settings.c signatures.c stand_ins.c"
  PHP_NEW_EXTENSION([anyring], [$ANYRING_SOURCES], [$ext_shared], [],
    [-DZEND_ENABLE_STATIC_TSRMLS_CACHE=1])
fi
