PHP_ARG_ENABLE([anyring], [whether to enable anyring],
  [AS_HELP_STRING([--enable-anyring], [Enable anyring])])

if test "$PHP_ANYRING" != "no"; then
  PKG_CHECK_MODULES([LIBANYRING], [anyring])
  PHP_EVAL_INCLINE([$LIBANYRING_CFLAGS])
  PHP_EVAL_LIBLINE([$LIBANYRING_LIBS], [ANYRING_SHARED_LIBADD])
  PHP_SUBST([ANYRING_SHARED_LIBADD])
  PHP_NEW_EXTENSION([anyring], [php_anyring.c], [$ext_shared])
fi
